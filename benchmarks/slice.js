// One slice: one contender runs one load for a moment, on names of its own, and the result is checked.
import { setTimeout as sleep } from 'node:timers/promises';
import { now } from './clock.js';
import { Counter } from './counter.js';
import { Histogram } from './histogram.js';
import { sum } from './statistics.js';
import { checkTimelines } from './timeline.js';

const CHECKED_SHARE_OF_WARM_UP = 0.25;
const START_DELAY = 5;
/** Not counted, because rivals that all arrive at once must first subscribe or fall out of step. */
const CONTENDED_LEAD_IN = 50;
/** Tasks still waiting this long after the slice have hung. It lets waiters through one per 100 ms poll. */
const hangAfter = ({ processes, tasks }) => 2000 + 100 * processes * tasks;
/** So have those that wait while nobody asks Redis for a lock for this long: their wake-up was lost. */
const HANG_AFTER_SILENCE = 1600;
const WATCH_INTERVAL = 400;
const UNJAM_ATTEMPTS = 10;
/** The other types keep tokens, counts or call ids in Redis. */
const TYPES_THAT_LEAVE_NOTHING = ['lock', 'fair', 'spin', 'owner', 'read-write', 'multi', 'red'];

let slices = 0;

/** Resolves to the slice's figures and `hungTasks`. Rejects if a worker failed or a check did. */
export async function runSlice({ workers, site, type, load, variant, seconds, isWarmUp }) {
  const id = ++slices;
  const job = { ...load, type, variant, prefix: `bench-lock-${id}`, counterKey: `bench-counter-${id}` };
  const clocks = await Promise.all(workers.map((worker, process) => worker.ask({ verb: 'prepare', process, ...job })));

  // By the workers' clock, which in Java need not be ours.
  const from = Math.max(...clocks.map((clock) => clock.now)) + START_DELAY;
  const leadIn = load.contended ? CONTENDED_LEAD_IN : 0;
  const length = leadIn + seconds * 1000;
  // An empty section is too short to show a broken lock, so a warm-up starts with one that would.
  const checkUntil = from + (isWarmUp ? length * CHECKED_SHARE_OF_WARM_UP : 0);
  const schedule = { verb: 'run', from, countFrom: from + leadIn, checkUntil, until: from + length };

  const done = new AbortController();
  if (load.contended) {
    untilHung(site, load, length, done.signal).then(
      () => workers.map((worker) => worker.send({ verb: 'giveUp' })),
      () => {},
    );
  }
  const reports = await Promise.all(workers.map((worker) => worker.ask(schedule, length))).finally(() => done.abort());
  const run = await checkAndSummarise(reports, job, site, schedule);
  if (run.hungTasks > 0) await unjam(site, job);
  return run;
}

/** Tasks that deadlocked would go on polling in the others' slices. With their keys gone, they finish. */
async function unjam(site, job) {
  for (let attempt = 0; attempt < UNJAM_ATTEMPTS; attempt++) {
    await site.deleteKeys(keysOf(job));
    const before = await site.lockCallsRun();
    await sleep(WATCH_INTERVAL);
    if ((await site.lockCallsRun()) === before) return;
  }
  throw new Error('it hung, and would not stop polling');
}

const keysOf = ({ prefix }) => `*${prefix}:*`;

async function untilHung(site, load, length, signal) {
  await sleep(length, undefined, { signal });
  const endedAt = now();
  let [heardAt, commands] = [endedAt];
  while (now() - endedAt < hangAfter(load) && now() - heardAt < HANG_AFTER_SILENCE) {
    await sleep(WATCH_INTERVAL, undefined, { signal });
    const before = commands;
    commands = await site.lockCallsRun();
    if (commands !== before) heardAt = now();
  }
  signal.throwIfAborted();
}

async function checkAndSummarise(reports, job, site, { countFrom, until }) {
  const all = (field) => reports.map((report) => report[field]);
  const hungTasks = sum(all('hungTasks'));

  const idle = checkTimelines(all('timeline'), { permits: job.permits, fenced: job.type === 'fenced' });
  const lostUpdates = sum(all('increments')) - (await new Counter(site.redis, job.counterKey).read());
  if (lostUpdates > 0) throw new Error(`${lostUpdates} updates were lost`);
  if (hungTasks === 0 && TYPES_THAT_LEAVE_NOTHING.includes(job.type)) await expectNoKeys(site, keysOf(job));

  const waits = new Histogram();
  for (const histogram of all('waits')) waits.add(histogram);
  // One free acquisition can outlast a slice, so those are timed to their end. A queue that drains is not.
  const end = job.contended ? until : Math.max(...all('finishedAt'));
  return {
    throughput: (sum(all('operations')) * 1000) / (end - countFrom),
    p50: waits.percentile(50),
    p99: waits.percentile(99),
    worst: waits.max,
    idle,
    hungTasks,
  };
}

async function expectNoKeys(site, pattern) {
  // A release may resolve before its last clean-up arrives, as a RedLock's does at a majority.
  for (const patience of [0, 20, 200, 1000]) {
    await sleep(patience);
    if ((await site.keys(pattern)).length === 0) return;
  }
  throw new Error(`keys were left in Redis, such as ${(await site.keys(pattern))[0]}`);
}
