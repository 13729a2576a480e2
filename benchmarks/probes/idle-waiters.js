import { setTimeout as sleep } from 'node:timers/promises';
import { now } from '../clock.js';
import { connect } from '../connect.js';
import { createClient } from '../load-baton.js';
import { commandsRun } from '../site.js';

const WAITERS = 1000;
const WINDOW_IN_SLICES = 10;
/** Fixed, so that the holder sends nothing meanwhile. */
const LEASE = 3_600_000;

export async function measure(url, { seconds }) {
  const readings = [];
  for (const method of ['getLock', 'getFairLock']) {
    const rate = await commandsPerSecond(url, method, seconds * WINDOW_IN_SLICES);
    readings.push({ what: `Redis commands, ${method}`, unit: '/s', values: [rate], under: 50 });
  }
  return readings;
}

async function commandsPerSecond(url, method, seconds) {
  const [holder, waiter, redis] = [createClient(url), createClient(url), connect({ url })];
  const hold = await holder[method](method).lock({ lease: LEASE });
  const lock = waiter[method](method);
  let served = 0;
  const waits = Array.from({ length: WAITERS }, () => waiter.detached(() => lock.withLock(() => served++)));
  // Calls reach Redis in order, so the waiters are queued once this is answered.
  await lock.isLocked();

  const [before, from] = [await commandsRun(redis), now()];
  await sleep(seconds * 1000);
  const rate = (((await commandsRun(redis)) - before) * 1000) / (now() - from);

  if (served > 0) throw new Error('a waiter got a held lock');
  await hold.release();
  await Promise.all(waits);
  await Promise.all([holder.close(), waiter.close()]);
  return rate;
}
