// What the client does over many leases, on a clock that skips ahead. The contract suite has Redis's part in it.
import { TimeUnit } from 'redis-baton';
import { describe, expect } from 'vitest';
import { lockTypes } from './support/lock-types.js';
import { testOnVirtualClock } from './support/memory.js';
import { canTake } from './support/observers.js';
import { inParallel } from './support/waiting.js';

const LEASE = 1800;
const test = testOnVirtualClock().extend({
  client: async ({ connect }, use) => use(connect({ watchdogTimeout: LEASE })),
});

describe.for(lockTypes)('a $title', (type) => {
  test('keeps a rival out for three leases', async ({ connect, other, clock, name }) => {
    const rival = type.openRival(other, name);
    const holders = type.exclusive ? 1 : 3;
    const holds = await inParallel(holders, () => type.open(connect({ watchdogTimeout: LEASE }), name).lock());
    const end = clock.now() + 3 * LEASE;
    while (clock.now() < end) expect(await other.detached(() => rival.tryLock(100))).toBe(false);
    for (const hold of holds) await hold.release();
    expect(await canTake(rival)).toBe(true);
  });

  test('gives a whole lease after a wait of three', async ({ client, other, clock, name }) => {
    const rival = type.openRival(other, name);
    const first = await other.detached(() => rival.lock());
    const waiter = type.open(client, name).lock();
    await clock.sleep(3 * LEASE);
    await first.release();
    const hold = await waiter;
    expect(await other.detached(() => rival.tryLock(3 * LEASE))).toBe(false);
    await hold.release();
  });

  test('is refused at the very end of its wait, in every form of call', async ({ client, other, clock, name }) => {
    await other.detached(() => type.openRival(other, name).lock());
    const lock = type.open(client, name);
    for (const [wait, ...args] of [
      [150, 150],
      [150, { wait: 150 }],
      [150, 0.15, TimeUnit.SECONDS],
      [150, 150_000, 9_000_000, TimeUnit.MICROSECONDS],
      [60_000, 1, TimeUnit.MINUTES],
    ]) {
      const start = clock.now();
      expect(await lock.tryLock(...args)).toBe(false);
      expect(clock.now() - start).toBeCloseTo(wait);
    }
  });
});

test('a writer is still renewed after it has stopped reading', async ({ client, other, name }) => {
  const lock = client.getReadWriteLock(name);
  const hold = await lock.writeLock().lock();
  await lock.readLock().lock();
  await lock.readLock().unlock();
  const reader = other.getReadWriteLock(name).readLock();
  expect(await other.detached(() => reader.tryLock(2 * LEASE))).toBe(false);
  await hold.release();
});
