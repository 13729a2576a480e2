// Closes a client in the middle of everything. Any timer left behind would outlast the test.
import { createClient } from 'redis-baton';

const [url, name] = process.argv.slice(2);
const long = 600_000;
const client = createClient(url, { watchdogTimeout: long, commandTimeout: long });

const holds = await Promise.all([client.getLock(name).lock(), client.getLock(`${name}:fixed`).lock(long)]);
for (const hold of holds) hold.signal.addEventListener('abort', () => {});
const waiters = Promise.allSettled([
  client.getLock(name).lock(),
  client.getFairLock(name).tryLock(long),
  client.getMultiLock(name, `${name}:free`).tryLock(long),
]);
await client.getLock(name).isLocked();
await client.close({ grace: 10 });
console.log((await waiters).map(({ reason }) => reason.code).join());
