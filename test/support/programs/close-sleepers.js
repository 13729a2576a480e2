// Closes a client that waits for permits, a latch and a condition. Any timer left behind would outlast the test.
import { createClient } from 'redis-baton';

const [url, name] = process.argv.slice(2);
const long = 600_000;
const client = createClient(url, { watchdogTimeout: long, commandTimeout: long });
const semaphore = client.getSemaphore(`${name}:permits`, 1);
const latch = client.getCountDownLatch(`${name}:latch`);
const lock = client.getLock(name);

await semaphore.acquire();
await latch.trySetCount(1);
const hold = await lock.lock();
const waiters = Promise.allSettled([
  semaphore.acquire({ wait: long }),
  latch.await(long),
  hold.run(() => lock.newCondition().await(long)),
]);
await latch.getCount();
await client.close({ grace: 10 });
console.log((await waiters).map(({ reason }) => reason?.code).join());
