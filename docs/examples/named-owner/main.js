// A scheduler locks a video for a job and goes away. A worker extends that lock while it works, and unlocks it.
// Run it with `REDIS_URL=redis://host:port node main.js`.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'redis-baton';

// The lease must cover a job's time in the queue, and then each step. If the job is dropped, the lock lapses.
const LEASE = 1000;

/** Resolves to a job for your queue, or to null if the video has one already. */
async function schedule(baton, video) {
  const job = { id: randomUUID(), video };
  const lock = baton.getLock(`video:${video}`, { owner: job.id });
  return (await lock.tryLock({ lease: LEASE })) ? job : null;
}

async function work(baton, job, steps) {
  const lock = baton.getLock(`video:${job.video}`, { owner: job.id });
  for (const step of steps) {
    // Rejects with NotHeldError if the lock has lapsed, so a job that is too late stops here.
    await lock.extend(LEASE);
    await step();
  }
  await lock.unlock();
}

const url = process.env.REDIS_URL || 'redis://127.0.0.1:6379';
const prefix = `baton-example:${randomUUID()}:`;
// Each client stands for a process. They share nothing but the job.
const [scheduler, worker, rival] = Array.from({ length: 3 }, () => createClient(url, { prefix }));

async function encodePart() {
  await sleep(LEASE / 4);
  assert.equal(await schedule(rival, 42), null, 'A second job was scheduled while the first ran');
  console.log('The worker has encoded a part, and the video is still locked');
}

try {
  const job = await schedule(scheduler, 42);
  await scheduler.close();
  console.log(`The scheduler has locked video 42 for job ${job.id}, and closed`);

  await work(worker, job, Array(6).fill(encodePart));
  assert.ok(await schedule(rival, 42), 'The worker did not free the video');
  console.log('The worker has unlocked it, and another job has it');

  await assert.rejects(work(worker, job, [encodePart]), { code: 'NOT_HELD' }, 'A finished job ran again');
  console.log('All checks passed.');
} finally {
  await Promise.all([scheduler, worker, rival].map((client) => client.close()));
}
