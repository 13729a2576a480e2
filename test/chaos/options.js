import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { topologies } from './topologies.js';

const NAMES = Object.keys(topologies);

export const USAGE = `Usage: npm run test:chaos -- [options]
  --seed TEXT      Repeats a run's choices, though not its timing. Default: random
  --topology NAME  May be repeated. Default: all of ${NAMES.join(', ')}
  --long           Makes every fault on every topology, under heavy load, with --faults 500 --hands 1000000
  --faults N       Repeats the topologies until there have been N faults in all
  --hands N        ... and N changes of hands between clients
  --jobs N         How many topologies run at once. Default: 3, or 2 with --long
  --released       Tests version 0.1.0 in place of this code, so the run must fail
  --sabotage       Deletes locks behind their holders' backs in place of the faults, so the run must fail`;

export function readOptions(args) {
  const { values } = parseArgs({
    args,
    options: {
      seed: { type: 'string', default: String(randomInt(1e9)) },
      topology: { type: 'string', multiple: true, default: NAMES },
      long: { type: 'boolean', default: false },
      faults: { type: 'string' },
      hands: { type: 'string' },
      jobs: { type: 'string' },
      released: { type: 'boolean', default: false },
      sabotage: { type: 'boolean', default: false },
    },
  });
  const { seed, topology, long, released, sabotage } = values;
  const unknown = topology.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw new Error(`There is no topology '${unknown}'`);
  const count = (flag, fallback, least = 0) => {
    const text = values[flag] ?? String(fallback);
    if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
    throw new Error(`--${flag} takes a whole number from ${least}, not '${text}'`);
  };
  const goal = { faults: count('faults', long ? 500 : 0), hands: count('hands', long ? 1_000_000 : 0) };
  return { names: [...new Set(topology)], goal, jobs: count('jobs', long ? 2 : 3, 1), seed, long, released, sabotage };
}
