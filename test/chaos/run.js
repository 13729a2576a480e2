// Several processes use every lock type under faults, and a checker reads what they recorded.
import { fork } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { releasedEntry } from '../released/build.js';
import { inParallel } from '../support/waiting.js';
import { total } from './checker.js';
import { clock } from './history.js';
import { readOptions, USAGE } from './options.js';
import { figuresOf, printTotal, printTrial } from './report.js';

const TRIAL = new URL('trial.js', import.meta.url);

let options;
try {
  options = readOptions(process.argv.slice(2));
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}
const { names, goal, jobs, seed, long, released, sabotage } = options;
const library = released ? pathToFileURL(await releasedEntry()).href : 'redis-baton';

async function runTrial(name, round) {
  const dir = await mkdtemp(join(tmpdir(), `baton-chaos-${name}-`));
  const start = clock();
  const plan = { name, library, dir, seed: `${seed}/${name}/${round}`, long, sabotage };
  const trial = await new Promise((resolve) => {
    const child = fork(TRIAL, [JSON.stringify(plan)], { execArgv: [] });
    child.once('message', resolve);
    child.once('close', (code, signal) => {
      const violations = [`the trial crashed with ${signal ?? code}`];
      resolve({ faults: {}, grants: {}, results: [{ name: 'conduct', unit: 'grants', checked: 0, violations }] });
    });
  });
  printTrial(name, clock() - start, trial);
  if (figuresOf(trial).violations > 0 && !sabotage) console.log(`  The history and faults.log are in ${dir}`);
  else await rm(dir, { recursive: true });
  return trial;
}

console.log(`seed ${seed}`);
const start = clock();
const trials = [];
let started = 0;

// Every topology has a turn. Further rounds are pointless once one has failed.
function isDone() {
  const { faults, hands } = figuresOf(total(trials));
  const hasFailed = trials.some((trial) => figuresOf(trial).violations > 0);
  return started >= names.length && (hasFailed || (faults >= goal.faults && hands >= goal.hands));
}

await inParallel(jobs, async () => {
  while (!isDone()) {
    const turn = started++;
    trials.push(await runTrial(names[turn % names.length], Math.floor(turn / names.length)));
  }
});
const outcome = total(trials);
printTotal(seed, clock() - start, outcome);
if (figuresOf(outcome).violations > 0) process.exitCode = 1;
