// Whether an operation costs more in a crowd. The small and the large crowd both stand throughout, and take turns.
import { setImmediate as nextTick } from 'node:timers/promises';
import { now } from '../clock.js';
import { createClient } from '../load-baton.js';

const SIZES = [10, 10_000];
/** Several, so that the lock passes through Redis and not only inside one client. */
const CLIENTS = 4;
const WARM_UP_ROUNDS = 2;

const CROWDS = {
  'waiters, getLock': (url, size) => waiters(url, size, 'getLock'),
  'waiters, getFairLock': (url, size) => waiters(url, size, 'getFairLock'),
  readers,
};

export async function measure(url, { seconds, rounds }) {
  const readings = [];
  for (const [kind, gather] of Object.entries(CROWDS)) {
    const [small, large] = await Promise.all(SIZES.map((size) => gather(url, size)));
    const values = [];
    for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
      const costs = new Map();
      for (const crowd of round % 2 ? [small, large] : [large, small]) costs.set(crowd, await costOf(crowd, seconds));
      if (round >= 0) values.push(costs.get(large) / costs.get(small));
    }
    await Promise.all([...small.clients, ...large.clients].map((client) => client.close({ grace: 0 })));
    readings.push({ what: `cost per operation, ${kind}`, unit: 'x', values, under: 1.5 });
  }
  return readings;
}

async function costOf(crowd, seconds) {
  const from = now();
  const operations = await crowd.runUntil(from + seconds * 1000);
  return (now() - from) / operations;
}

const clientsOf = (url) => Array.from({ length: CLIENTS }, () => createClient(url));

/** `size` tasks go round one lock. Between turns, whichever has it keeps it, so the queue stays full. */
async function waiters(url, size, method) {
  const clients = clientsOf(url);
  const name = `${method}:${size}`;
  let [until, operations, holders] = [0, 0, 0];
  let [resume, failure] = [];
  let onPause = () => {};

  async function queueForEver(lock) {
    for (;;) {
      const hold = await lock.lock();
      if (++holders > 1) throw new Error('holds overlapped');
      if (now() >= until) {
        await new Promise((resolve) => {
          resume = resolve;
          onPause();
        });
      }
      operations++;
      holders--;
      await hold.release();
    }
  }

  const locks = clients.map((client) => client[method](name));
  for (let task = 0; task < size; task++) {
    queueForEver(locks[task % CLIENTS]).catch((error) => {
      failure ??= error;
      onPause();
    });
    // One by one, so that the clients alternate in both queues. In blocks, the large crowd would have it easier.
    await locks[task % CLIENTS].isLocked();
  }
  while (!resume && !failure) await nextTick();

  async function runUntil(end) {
    [until, operations] = [end, 0];
    await new Promise((resolve) => {
      onPause = resolve;
      resume?.();
    });
    if (failure) throw failure;
    return operations;
  }
  return { clients, runUntil };
}

/** `size` readers stay, while one more, from another client, comes and goes. */
async function readers(url, size) {
  const clients = [...clientsOf(url), createClient(url)];
  const locks = clients.map((client) => client.getReadWriteLock(`readers:${size}`).readLock());
  const visitor = locks.pop();
  const holds = await Promise.all(Array.from({ length: size }, (_, reader) => locks[reader % CLIENTS].lock()));

  async function runUntil(end) {
    let operations = 0;
    for (; now() < end; operations++) await (await visitor.lock()).release();
    if (!holds.every((hold) => hold.isValid())) throw new Error('a reader lost its hold');
    return operations;
  }
  return { clients, runUntil };
}
