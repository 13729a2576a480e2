// One run: one contender on one workload, in fresh processes on a fresh server.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { startServer } from '../test/support/server.js';
import { now } from './clock.js';
import { Counter } from './counter.js';
import { Histogram } from './histogram.js';
import { compareTimelines } from './timeline.js';
import { LOCK_NAME_PREFIX } from './workloads.js';

const CHECKED_SHARE_OF_WARM_UP = 0.25;
/** A task still waiting this long after the window has hung. It lets 64 waiters through, one per 100 ms poll. */
const HANG_AFTER = 8000;
const SILENT_WORKER_TIMEOUT = 20_000;

/** Resolves to the run's figures and `hungTasks`, or to `{ failure }` if it crashed or broke a check. */
export async function measure(workload, contender, timing) {
  const server = await startServer();
  const job = { workload: workload.name, contender: contender.name, server: { url: server.url } };
  const workers = Array.from({ length: workload.processes }, (_, process) => startWorker({ ...job, process }));
  try {
    await Promise.all(workers.map((worker) => worker.nextMessage(SILENT_WORKER_TIMEOUT)));
    const schedule = scheduleFromNow(timing);
    for (const worker of workers) worker.send(schedule);
    const timeout = schedule.giveUpAt - now() + SILENT_WORKER_TIMEOUT;
    const reports = await Promise.all(workers.map((worker) => worker.nextMessage(timeout)));
    return await checkAndSummarise(reports, server.admin, timing.seconds);
  } catch (error) {
    return { failure: error.message };
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()));
    await server.stop();
  }
}

function scheduleFromNow({ warmUp, seconds }) {
  const start = now();
  const measureFrom = start + warmUp * 1000;
  const measureUntil = measureFrom + seconds * 1000;
  const checkUntil = start + warmUp * 1000 * CHECKED_SHARE_OF_WARM_UP;
  return { checkUntil, measureFrom, measureUntil, giveUpAt: measureUntil + HANG_AFTER };
}

async function checkAndSummarise(reports, redis, seconds) {
  const total = (field) => reports.reduce((sum, report) => sum + report[field], 0);
  const hungTasks = total('hungTasks');

  const { overlaps, medianIdle } = compareTimelines(reports.map((report) => report.timeline));
  if (overlaps > 0) throw new Error(`${overlaps} holds overlapped`);
  const lostUpdates = total('increments') - (await new Counter(redis).read());
  if (lostUpdates > 0) throw new Error(`${lostUpdates} updates were lost`);
  const leftovers = await redis.keys(`*${LOCK_NAME_PREFIX}*`);
  if (hungTasks === 0 && leftovers.length > 0) throw new Error(`${leftovers.length} locks were left in Redis`);

  const waits = new Histogram();
  for (const report of reports) waits.add(report.waits);
  return {
    throughput: total('operations') / seconds,
    p50: waits.percentile(50),
    p99: waits.percentile(99),
    worst: waits.max,
    idle: medianIdle,
    hungTasks,
  };
}

function startWorker(job) {
  const child = fork(new URL('./worker.js', import.meta.url), [JSON.stringify(job)], { serialization: 'advanced' });
  const exited = once(child, 'exit');
  return {
    send: (message) => child.send(message),
    nextMessage(timeout) {
      const received = once(child, 'message', { signal: AbortSignal.timeout(Math.ceil(timeout)) }).then(
        ([message]) => message,
        (error) => Promise.reject(error.name === 'AbortError' ? new Error('a worker hung') : error),
      );
      const crashed = exited.then(([code, signal]) => Promise.reject(new Error(`a worker died (${signal ?? code})`)));
      return Promise.race([received, crashed]);
    },
    stop() {
      child.kill('SIGKILL');
      return exited;
    },
  };
}
