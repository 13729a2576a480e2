import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { topologies } from './topologies.js';

const NAMES = Object.keys(topologies);

export const USAGE = `Usage: npm run test:chaos -- [options]
  --seed TEXT      Repeats a run's choices, though not its timing. Default: random
  --topology NAME  ${NAMES.join(', ')}; may be repeated. Default: all
  --faults N       Runs until there have been N faults in all, and one of each kind on each topology
  --grants N       ... and N grants in all
  --sabotage       Deletes locks behind their holders' backs in place of the faults, so the run must fail`;

export function readOptions(args) {
  const { values } = parseArgs({
    args,
    options: {
      seed: { type: 'string', default: String(randomInt(1e9)) },
      topology: { type: 'string', multiple: true, default: NAMES },
      faults: { type: 'string', default: '36' },
      grants: { type: 'string', default: '6000' },
      sabotage: { type: 'boolean', default: false },
    },
  });
  const unknown = values.topology.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw new Error(`There is no topology '${unknown}'`);
  const names = [...new Set(values.topology)];
  const shareOf = (flag) => {
    if (!/^\d+$/.test(values[flag])) throw new Error(`--${flag} takes a whole number, not '${values[flag]}'`);
    return Math.ceil(Number(values[flag]) / names.length);
  };
  const goal = { faults: shareOf('faults'), grants: shareOf('grants') };
  return { names, goal, seed: values.seed, sabotage: values.sabotage };
}
