// Several processes use every lock type under faults, and a checker reads what they recorded.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { check, grantsByType } from './checker.js';
import { clock, readHistory } from './history.js';
import { readOptions, USAGE } from './options.js';
import { printOutcome, printTotals } from './report.js';
import { topologies } from './topologies.js';
import { runTrial } from './trial.js';

async function judge(name, redis, { seed, goal, sabotage }) {
  const dir = await mkdtemp(join(tmpdir(), `baton-chaos-${name}-`));
  const start = clock();
  const plan = { serverFaults: topologies[name].faults, dir, seed: `${seed}/${name}`, goal, sabotage };
  const { faults, findings } = await runTrial(redis, plan).finally(() => redis.stop());
  const seconds = (clock() - start) / 1000;
  const history = { ...readHistory(dir), ...findings };
  const results = check(history);
  const outcome = { seconds, faults, results, grants: grantsByType(history), unconfirmed: history.unconfirmed.length };
  printOutcome(name, outcome);

  const failed = results.some(({ violations }) => violations.length > 0);
  if (failed) process.exitCode = 1;
  if (failed && !sabotage) console.log(`  Seed ${seed}. The history and faults.log are in ${dir}`);
  else await rm(dir, { recursive: true });
  return outcome;
}

let options;
try {
  options = readOptions(process.argv.slice(2));
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}

console.log(`seed ${options.seed}`);
// The later topologies settle while the first is in use.
const starts = options.names.map((name) => topologies[name].start());
const outcomes = [];
for (const [index, name] of options.names.entries()) outcomes.push(await judge(name, await starts[index], options));
if (outcomes.length > 1) printTotals(outcomes);
