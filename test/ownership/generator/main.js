// Generates programs, runs them against a server of its own, and prints those that break a rule of ownership.
import { parseArgs } from 'node:util';
import pLimit from 'p-limit';
import { releasedEntry } from '../../released/build.js';
import { startServer } from '../../support/server.js';
import { Choices } from './choices.js';
import { writeProgram } from './program.js';
import { runProgram } from './run.js';
import { shrink } from './shrink.js';

const USAGE = `Usage: npm run test:ownership -- [options]
  --from N         The first seed (1)
  --seeds N        How many programs to run (5000)
  --concurrency N  How many run side by side (8)
  --patience MS    How long a program may stand still before that is a hang (8000)
  --show N         How many failures to shrink and print (3)
  --print          Print the programs, and run nothing
  --released       Run them on version 0.1.0, whose rules fail`;

const DEFAULTS = { from: 1, seeds: 5000, concurrency: 8, patience: 8000, show: 3 };
/** A program that takes longer than this is waiting for a warning, or hangs, so the next one may start. */
const SLOT_TIME = 250;
/** Enough for the first warning to come. */
const SHRINKING_PATIENCE = 3000;

function readOptions() {
  const numbers = Object.keys(DEFAULTS);
  const { values } = parseArgs({
    options: {
      ...Object.fromEntries(numbers.map((key) => [key, { type: 'string' }])),
      print: { type: 'boolean' },
      released: { type: 'boolean' },
    },
  });
  for (const key of numbers) {
    values[key] = Number(values[key] ?? DEFAULTS[key]);
    if (!Number.isSafeInteger(values[key]) || values[key] < 0) throw new Error(`--${key} takes a whole number.`);
  }
  return values;
}

/** Returns `run(program, patience)`, which keeps to the concurrency. */
function runner(settings, concurrency) {
  const limit = pLimit(concurrency);
  return async (program, patience) => {
    let result;
    await limit(() => {
      result = runProgram(program, { ...settings, patience });
      return new Promise((resolve) => {
        const timer = setTimeout(resolve, SLOT_TIME);
        result.finally(() => resolve(clearTimeout(timer)));
      });
    });
    return result;
  };
}

const titleOf = (seed, { type }) => `Seed ${seed}, ${type.title}`;

async function check(seeds, run, { patience, show }) {
  const counts = {};
  const failures = [];
  const window = pLimit(500);
  await window.map(seeds, async (seed) => {
    const program = writeProgram(new Choices(seed));
    const result = await run(program, patience);
    counts[result.outcome] = (counts[result.outcome] ?? 0) + 1;
    if (!['ok', 'warned'].includes(result.outcome)) failures.push({ seed, result, size: program.source.length });
  });

  // The shortest of each kind come first.
  failures.sort((a, b) => a.size - b.size);
  const firsts = failures.filter((one) => one === failures.find(({ result }) => result.outcome === one.result.outcome));
  for (const { seed, result } of [...new Set([...firsts, ...failures])].slice(0, show)) {
    const retry = (smaller) => run(smaller, smaller.mayHang ? patience : Math.min(patience, SHRINKING_PATIENCE));
    const { program, failure } = await shrink(seed, result, retry);
    console.log(`${titleOf(seed, program)}: ${failure.outcome}\n\n${program.source}\n\n${failure.detail}\n`);
  }
  if (failures.length > 0) {
    const some = failures.slice(0, 20).map(({ seed }) => seed);
    console.log(`Failing seeds: ${some.join(' ')}. Repeat one with: npm run test:ownership -- --seeds 1 --from SEED`);
  }
  console.log(JSON.stringify(counts));
  return failures.length === 0;
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}
const seeds = Array.from({ length: options.seeds }, (_, index) => options.from + index);

if (options.print) {
  for (const seed of seeds) {
    const program = writeProgram(new Choices(seed));
    console.log(`// ${titleOf(seed, program)}\n${program.source}\n`);
  }
} else {
  const { createClient } = await import(options.released ? await releasedEntry() : 'redis-baton');
  const server = await startServer();
  try {
    const passed = await check(seeds, runner({ createClient, url: server.url }, options.concurrency), options);
    process.exitCode = passed ? 0 : 1;
  } finally {
    await server.stop();
  }
  // A client whose close() hangs would keep the process alive.
  process.stdout.write('', () => process.exit());
}
