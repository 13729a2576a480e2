// Uses locks with Bluebird as the global Promise, and prints what came of each use.
import Bluebird from 'bluebird';

globalThis.Promise = Bluebird;
const { createClient } = await import('redis-baton');

const [url, name] = process.argv.slice(2);
const client = createClient(url);
const lock = client.getLock(name);
const seen = {};

async function careless() {
  try {
    await lock.tryLock();
  } finally {
    await lock.unlock();
  }
}

await lock.lock();
seen.careless = await client.detached(careless).catch((error) => error.name);
seen.held = [lock.isHeld(), await lock.isLocked()];
seen.nested = await lock.withLock(() => lock.getHoldCount(), { wait: 0 });
await lock.unlock();
seen.locked = await lock.isLocked();
console.log(JSON.stringify(seen));
await client.close();
