// Whether ten times the work takes more than ten times as long.
import { Redis } from 'ioredis';
import { now } from '../clock.js';
import { createClient } from '../load-baton.js';

const SIZES = [1000, 10_000];

const namesOf = (start, size) => Array.from({ length: size }, (_, index) => `${start}:${index}`);
const releaseAll = (holds) => Promise.all(holds.map((hold) => hold.release()));

/** Each prepares a job of `size` items, and returns it. The job resolves to how many it dealt with. */
const JOBS = {
  async 'list, each lock'(client, size) {
    await Promise.all(namesOf('listed', size).map((name) => client.getLock(name).lock()));
    return async () => {
      let found = 0;
      for await (const _ of client.list()) found++;
      return found;
    };
  },
  async 'inspect, each reader'(client, size) {
    const reader = client.getReadWriteLock('inspected').readLock();
    await Promise.all(Array.from({ length: size }, () => reader.lock()));
    return async () => (await client.inspect('inspected')).holders.length;
  },
  'a burst on free names, each lock': (client, size) => async () => {
    const holds = await Promise.all(namesOf('burst', size).map((name) => client.getLock(name).lock()));
    return (await releaseAll(holds)).length;
  },
  'a burst on one semaphore, each permit': (client, size) => async () => {
    const semaphore = client.getSemaphore('burst', 8);
    return (await Promise.all(Array.from({ length: size }, () => semaphore.withPermits(1, () => {})))).length;
  },
  'opening a latch, each waiter': (client, size) => async () => {
    const latch = client.getCountDownLatch('gate');
    await latch.trySetCount(1);
    const waiters = Array.from({ length: size }, () => latch.await());
    await latch.countDown();
    const passed = (await Promise.all(waiters)).filter(Boolean).length;
    await latch.getCount();
    return passed;
  },
};

export async function measure(url, { rounds }) {
  const admin = new Redis(url);
  const readings = [];
  for (const [what, prepare] of Object.entries(JOBS)) {
    for (const size of SIZES) {
      const client = createClient(url);
      const job = await prepare(client, size);
      const values = [];
      for (let round = -1; round < rounds; round++) {
        const from = now();
        if ((await job()) !== size) throw new Error(`${what}: some of ${size} were missed`);
        if (round >= 0) values.push(((now() - from) * 1000) / size);
      }
      readings.push({ what: `${what} of ${size.toLocaleString('en-US')}`, unit: ' µs', values });
      await client.close({ grace: 0 });
      await admin.flushall();
    }
  }
  return readings;
}
