// Waits, which must keep the process running, and then ends with locks held and no client closed.
const { Client, LockTimeoutError } = require('redis-baton');
const { createMemoryClient, MemoryStore } = require('redis-baton/testing');

async function main() {
  const store = new MemoryStore();
  const [client, other] = [createMemoryClient({ store }), createMemoryClient({ store })];
  await other.detached(() => other.getLock('fixed').lock(50));
  await client.getLock('fixed').lock(3_600_000);
  await other.detached(() => other.getLock('renewed').lock());
  await other.getSpinLock('spin').lock();
  const waits = [client.getLock('renewed'), client.getSpinLock('spin')].map((lock) => lock.lock({ wait: 50 }));
  const timedOut = (await Promise.allSettled(waits)).every(({ reason }) => reason instanceof LockTimeoutError);
  console.log(client instanceof Client, timedOut);
}

main();
