// These tests keep a core busy, so they run one at a time.
import { expect } from 'vitest';
import { caughtUp, durationOf, LONG, ownServer, reconnected, SLACK, testWithProxy } from '../support/faults.js';
import { lockTypes } from '../support/lock-types.js';
import { failureOf, inParallel, until } from '../support/waiting.js';

const test = testWithProxy().extend({ redis: ownServer });
const typeAt = (index) => lockTypes[index % lockTypes.length];

test('waiters on 2,000 names all enter, over two connections', async ({ connectByProxy, proxy, other, name }) => {
  const client = connectByProxy({ watchdogTimeout: LONG, commandTimeout: 20_000 });
  const holds = await inParallel(2000, (index) => typeAt(index).openRival(other, `${name}/${index}`).lock());
  const waiters = inParallel(2000, (index) => typeAt(index).open(client, `${name}/${index}`).lock());
  await caughtUp(client.getLock(name));
  await Promise.all(holds.map((hold) => hold.release()));
  expect((await waiters).filter((hold) => hold.isValid())).toHaveLength(2000);
  expect(proxy.connections()).toBe(2);
});

test('20,000 waits that time out leave the key as it was', async ({ connect, other, redis, name }) => {
  const { admin } = redis.server;
  const hold = await other.getLock(name).lock(LONG);
  const [key] = await redis.keysOf(name);
  const client = connect({ commandTimeout: 20_000 });
  const locks = [client.getFairLock(name), client.getLock(name), client.getReadWriteLock(name).readLock()];
  const timeOut = async (count) => {
    expect(await inParallel(count, (index) => locks[index % locks.length].tryLock(20))).not.toContain(true);
    await caughtUp(locks[0]);
  };

  await timeOut(locks.length);
  const sizeOfKey = async () => JSON.stringify(await admin.hgetall(key)).length;
  const [fields, size] = [await admin.hlen(key), await sizeOfKey()];
  for (let round = 0; round < 20; round++) await timeOut(1000);
  expect(await admin.hlen(key)).toBeLessThanOrEqual(fields);
  // Counters in it may have gained a few digits.
  expect(await sizeOfKey()).toBeLessThan(size + 50);
  expect(await durationOf(hold.release())).toBeLessThan(SLACK);
  expect(await redis.keysOf(name)).toEqual([]);
});

test('calls that gave up in an outage are not sent afterwards', async ({ client, proxy, name }) => {
  await caughtUp(client.getLock(name));
  proxy.refuse();
  await until(() => proxy.connections() > 3);
  await inParallel(2000, (index) => failureOf(typeAt(index).open(client, `${name}/${index}`).tryLock()));
  const scripts = proxy.commands('EVALSHA');
  proxy.heal();
  await reconnected(client.getLock(name));
  expect(proxy.commands('EVALSHA') - scripts).toBeLessThan(5);
});
