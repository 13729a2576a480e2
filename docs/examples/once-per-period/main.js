// Every host of a fleet has the same timer, and one of them runs the job in each period.
// Run it with `REDIS_URL=redis://host:port node main.js`.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'redis-baton';

const PERIOD = 500;
const PERIODS = 4;

/**
 * Runs `job` unless another host has taken this period: at most once, so a host that crashes in it is not replaced.
 * The lock is never released, or a host whose timer is late would run a quick job again.
 */
async function runOnce(baton, name, period, job) {
  // With an owner of its own, the hold belongs to no flow, and `close()` does not wait for it.
  const lock = baton.getLock(`${name}:${period}`, { owner: randomUUID() });
  // The lease must outlast the latest host's timer, with the error of its clock.
  if (await lock.tryLock({ lease: 10 * PERIOD })) await job();
}

const url = process.env.REDIS_URL || 'redis://127.0.0.1:6379';
const prefix = `baton-example:${randomUUID()}:`;
const firstPeriod = Math.ceil(Date.now() / PERIOD);
const periods = Array.from({ length: PERIODS }, (_, index) => firstPeriod + index);
const runs = [];

// Each client stands for a host. Their timers differ by far more than the job takes.
async function host(name) {
  const baton = createClient(url, { prefix });
  try {
    for (const period of periods) {
      const lateness = Math.random() * 200;
      await sleep(Math.max(0, period * PERIOD + lateness - Date.now()));
      await runOnce(baton, 'report', period, () => {
        console.log(`${new Date(period * PERIOD).toISOString()}: ${name} sends the report`);
        runs.push(period);
      });
    }
  } finally {
    await baton.close();
  }
}

await Promise.all(['host-a', 'host-b', 'host-c'].map(host));
assert.deepEqual(runs.toSorted(), periods, 'The job did not run exactly once in each period');
console.log('All checks passed.');
