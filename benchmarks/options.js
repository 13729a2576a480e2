import { parseArgs } from 'node:util';
import { contenders } from './contenders/index.js';
import { probes } from './probes/index.js';
import { settings } from './settings.js';
import { workloads } from './workloads.js';

const DEFAULTS = { rounds: 5, seconds: 0.5, 'warm-up': 4 };
const TEXT_FLAGS = [...Object.keys(DEFAULTS), 'settings', 'contenders', 'json', 'from', 'chart'];
const FLAGS = {
  ...Object.fromEntries(TEXT_FLAGS.map((flag) => [flag, { type: 'string' }])),
  markdown: { type: 'boolean' },
  help: { type: 'boolean' },
};

const namesOf = (items) => items.map(({ name }) => name).join(', ');

export const USAGE = `Usage: npm run bench -- [workload ...] [flags]

  --settings A,B    only these; workloads that are named run in each of them
  --contenders A,B  only these
  --rounds N        slices for each contender (${DEFAULTS.rounds}, or fewer to end in 12 minutes)
  --seconds S       the length of a slice (${DEFAULTS.seconds})
  --warm-up S       unmeasured time for a new Node process; other warm-ups scale with it (${DEFAULTS['warm-up']})
  --json FILE       also save every slice's figures
  --from FILE       report saved figures instead of measuring
  --markdown        print the tables as Markdown
  --chart FILE      also draw an SVG chart

A name that ends in * takes all that start so.

Workloads: ${namesOf([...workloads, ...probes])}
Settings: ${namesOf(settings)}
Contenders: ${namesOf(contenders)}

A quick look: npm run bench -- hot --settings loopback --contenders baton,redis-semaphore:tuned`;

export function parseOptions(args) {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  const rounds = positive(values, 'rounds');
  if (!Number.isInteger(rounds)) throw new Error(`--rounds must be a whole number, not ${values.rounds}`);
  const chosen = select('workload', [...workloads, ...probes], positionals);
  const options = {
    ...values,
    timing: { rounds, seconds: positive(values, 'seconds'), warmUp: positive(values, 'warm-up') },
    isTimeLimited: Object.keys(DEFAULTS).every((flag) => values[flag] === undefined),
    workloads: workloads.filter((workload) => chosen.includes(workload)),
    settings: select('setting', settings, values.settings?.split(',') ?? []),
    contenders: select('contender', contenders, values.contenders?.split(',') ?? []),
    everywhere: positionals.length > 0 && values.settings !== undefined,
  };
  const canProbe = options.settings.includes(settings[0]) && options.contenders.includes(contenders[0]);
  return { ...options, probes: probes.filter((probe) => canProbe && chosen.includes(probe)) };
}

function positive(values, flag) {
  const number = Number(values[flag] ?? DEFAULTS[flag]);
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
