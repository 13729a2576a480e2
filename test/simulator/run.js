// The simulator's command. Seeds are shared out among worker threads.
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { EXPECTED } from './coverage.js';
import { PLANTED_FAULTS } from './planted-faults.js';

const USAGE = `npm run test:simulator -- [options]

  --seeds <n>      How many seeds to run. Default: 20000
  --from <seed>    The first of them. Default: 1
  --seed <seed>    Run one seed, and print everything that happens in it
  --plant <fault>  Build the client with one of the faults in planted-faults.js
  --planted        Plant each of those in turn, and fail unless each is caught`;
/** From this many seeds on, everything in coverage.js must have happened. */
const ENOUGH_SEEDS = 5000;
const MOST_SHOWN = 10;

const { values } = parseArgs({
  options: {
    seeds: { type: 'string', default: '20000' },
    from: { type: 'string', default: '1' },
    seed: { type: 'string' },
    plant: { type: 'string' },
    planted: { type: 'boolean' },
    help: { type: 'boolean' },
  },
});

function wholeNumber(name) {
  if (/^[1-9]\d*$/.test(values[name])) return Number(values[name]);
  throw new RangeError(`--${name} must be a whole number from 1, not ${values[name]}`);
}

/** Resolves to `{ failures, counts, trace }`. */
function inWorker(job) {
  return new Promise((resolve, reject) => {
    const worker = new Worker(new URL('worker.js', import.meta.url), { workerData: job });
    worker.on('message', resolve).on('error', reject);
    worker.on('exit', () => reject(new Error(`A run stopped with work left, somewhere from seed ${job.from}`)));
  });
}

function describe({ seed, violations: [{ check, problem, at }] }, plant) {
  const replay = `npm run test:simulator -- --seed ${seed}${plant ? ` --plant ${plant}` : ''}`;
  return `seed ${seed} breaks ${check} at ${at} ms: ${problem}\n  replay: ${replay}`;
}

async function replay(seed, plant) {
  const { failures, trace } = await inWorker({ from: seed, to: seed + 1, plant, traced: true });
  console.log([...trace, ...failures.map((failure) => describe(failure, plant))].join('\n'));
  return failures.length === 0;
}

async function search(from, seeds, plant) {
  const startedAt = performance.now();
  const threads = Math.min(availableParallelism(), Math.ceil(seeds / 1000));
  const edge = (thread) => from + Math.floor((seeds * thread) / threads);
  const jobs = Array.from({ length: threads }, (_, thread) => ({ from: edge(thread), to: edge(thread + 1), plant }));
  const results = await Promise.all(jobs.map(inWorker));
  const failures = results.flatMap((result) => result.failures);
  const total = (what) => results.reduce((sum, { counts }) => sum + (counts[what] ?? 0), 0);
  const missed = seeds < ENOUGH_SEEDS ? [] : EXPECTED.filter((what) => total(what) === 0);

  for (const what of EXPECTED) console.log(`${String(total(what)).padStart(8)}  ${what}`);
  for (const failure of failures.slice(0, MOST_SHOWN)) console.log(describe(failure, plant));
  for (const what of missed) console.log(`This never happened, so the run proves too little: ${what}`);
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  console.log(`${seeds} seeds in ${seconds} s, of which ${failures.length} failed`);
  return failures.length === 0 && missed.length === 0;
}

async function catchPlanted(from, seeds) {
  let allCaught = true;
  for (const [plant, { check }] of Object.entries(PLANTED_FAULTS)) {
    const { failures } = await inWorker({ from, to: from + seeds, plant, stopAt: check });
    const catching = failures.find(({ violations }) => violations[0].check === check);
    console.log(`${plant}: ${catching ? `caught, ${describe(catching, plant)}` : `NOT CAUGHT in ${seeds} seeds`}`);
    allCaught &&= catching !== undefined;
  }
  return allCaught;
}

async function main() {
  const { help, seed, plant, planted } = values;
  if (plant !== undefined && !Object.hasOwn(PLANTED_FAULTS, plant)) {
    throw new RangeError(`--plant must be one of ${Object.keys(PLANTED_FAULTS).join(', ')}`);
  }
  if (help) console.log(USAGE);
  else if (seed !== undefined) return await replay(wholeNumber('seed'), plant);
  else return await (planted ? catchPlanted : search)(wholeNumber('from'), wholeNumber('seeds'), plant);
  return true;
}

process.exitCode = (await main()) ? 0 : 1;
