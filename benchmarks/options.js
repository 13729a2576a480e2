import { parseArgs } from 'node:util';
import { contenders } from './contenders/index.js';
import { workloads } from './workloads.js';

const FLAGS = {
  rounds: { type: 'string', default: '3' },
  seconds: { type: 'string', default: '1' },
  'warm-up': { type: 'string', default: '4' },
  contenders: { type: 'string' },
  json: { type: 'string' },
  help: { type: 'boolean' },
};

const namesOf = (items) => items.map(({ name }) => name).join(', ');

export const USAGE = `Usage: npm run bench -- [workload ...] [flags]

  --rounds N        runs of each contender on each workload (${FLAGS.rounds.default})
  --seconds S       measured time per run (${FLAGS.seconds.default})
  --warm-up S       unmeasured time before it (${FLAGS['warm-up'].default})
  --contenders A,B  only these; a name that ends in * takes every variant
  --json FILE       also write every run's figures to FILE

Workloads: ${namesOf(workloads)}
Contenders: ${namesOf(contenders)}

A quick look: npm run bench -- hot --rounds 2 --contenders baton,redis-semaphore:tuned`;

export function parseOptions(args) {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  const rounds = positive(values, 'rounds');
  if (!Number.isInteger(rounds)) throw new Error(`--rounds must be a whole number, not ${values.rounds}`);
  return {
    help: values.help,
    json: values.json,
    rounds,
    timing: { seconds: positive(values, 'seconds'), warmUp: positive(values, 'warm-up') },
    workloads: select('workload', workloads, positionals),
    contenders: select('contender', contenders, values.contenders?.split(',') ?? []),
  };
}

function positive(values, flag) {
  const number = Number(values[flag]);
  if (!(number > 0 && Number.isFinite(number))) throw new Error(`--${flag} must be above 0, not ${values[flag]}`);
  return number;
}

function select(kind, items, patterns) {
  if (patterns.length === 0) return items;
  const matches = ({ name }, pattern) =>
    pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  const unknown = patterns.find((pattern) => !items.some((item) => matches(item, pattern)));
  if (unknown !== undefined) throw new Error(`There is no ${kind} "${unknown}". Choose from: ${namesOf(items)}`);
  return items.filter((item) => patterns.some((pattern) => matches(item, pattern)));
}
