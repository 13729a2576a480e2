import { DeadlockError, LockLostError, NotHeldError } from 'redis-baton';
import { expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { canTake } from './support/observers.js';
import { abortOf, failureOf, gate, inParallel, sleep, until, watch } from './support/waiting.js';

function sidesOf(client, name) {
  const lock = client.getReadWriteLock(name);
  return { read: lock.readLock(), write: lock.writeLock() };
}

const test = testOn().extend({
  mine: async ({ client, name }, use) => use(sidesOf(client, name)),
  theirs: async ({ other, name }, use) => use(sidesOf(other, name)),
  third: async ({ connect, name }, use) => use(sidesOf(connect(), name)),
}).concurrent;

test('gives the same side each time', ({ client, name }) => {
  const lock = client.getReadWriteLock(name);
  expect(lock.readLock()).toBe(lock.readLock());
  expect(lock.writeLock()).toBe(lock.writeLock());
});

test('readers share, and a writer is refused until the last has left', async ({ mine, theirs, third }) => {
  const [first, second] = await Promise.all([mine.read.lock(), theirs.read.lock()]);
  expect(await third.write.tryLock()).toBe(false);
  await first.release();
  expect(await third.write.tryLock()).toBe(false);
  await second.release();
  expect(await third.write.tryLock()).toBe(true);
});

test('flows of one client read together, and keep its writers out', async ({ mine }) => {
  const holds = await inParallel(5, () => mine.read.lock({ wait: 0 }));
  for (const hold of holds) {
    expect(await canTake(mine.write)).toBe(false);
    await hold.release();
  }
  expect(await canTake(mine.write)).toBe(true);
});

test('the write side, getLock and getFairLock are one lock', async ({ mine, theirs, other, name }) => {
  await mine.write.lock();
  expect(await other.getLock(name).tryLock()).toBe(false);
  expect(await other.getFairLock(name).tryLock()).toBe(false);
  await mine.write.unlock();

  await other.getLock(name).lock();
  expect(await mine.read.tryLock()).toBe(false);
  expect(await theirs.write.isLocked()).toBe(true);
});

test('a writer may read, and still writes after it stops reading', async ({ mine, theirs }) => {
  await mine.write.lock();
  expect([await theirs.write.isLocked(), await theirs.read.isLocked()]).toEqual([true, false]);

  expect(await mine.read.tryLock()).toBe(true);
  expect([mine.write.getHoldCount(), mine.read.getHoldCount()]).toEqual([1, 1]);
  // Unlike in Redisson, a writer's read is a local re-entry, so only its own flow sees the read side locked.
  expect([await mine.read.isLocked(), await theirs.read.isLocked()]).toEqual([true, false]);
  expect(await theirs.read.tryLock()).toBe(false);

  await mine.read.unlock();
  expect([mine.write.isHeld(), mine.read.isHeld()]).toEqual([true, false]);
  expect(await theirs.read.tryLock()).toBe(false);
});

test('a writer reads and writes again even behind a queued writer', async ({ mine, theirs }) => {
  await mine.write.lock();
  const waiter = theirs.write.tryLock(10_000);
  await theirs.write.isLocked();
  expect(await mine.read.tryLock()).toBe(true);
  expect(await mine.write.tryLock()).toBe(true);
  await mine.write.unlock();
  await mine.read.unlock();
  await mine.write.unlock();
  expect(await waiter).toBe(true);
});

test('a downgrade lets queued readers in', async ({ mine, theirs, third }) => {
  await mine.write.lock();
  const reader = theirs.read.tryLock(10_000);
  await theirs.read.isLocked();
  await mine.read.lock();
  await mine.write.unlock();

  expect(await reader).toBe(true);
  expect([mine.read.isHeld(), mine.write.isHeld()]).toEqual([true, false]);
  expect([await third.read.isLocked(), await third.write.isLocked()]).toEqual([true, false]);
});

test('a downgrade leaves no gap for a queued writer', async ({ mine, theirs }) => {
  await mine.write.lock();
  const writer = watch(theirs.write.lock());
  await theirs.write.isLocked();
  await mine.read.lock();
  await mine.write.unlock();

  expect(await theirs.write.isLocked()).toBe(false);
  expect(writer.settled).toBe(false);
  expect(await mine.write.tryLock()).toBe(false);
  await mine.read.unlock();
  expect((await writer.done).isValid()).toBe(true);
});

test('a downgraded hold is still renewed', async ({ connect, theirs, name }) => {
  const mine = sidesOf(connect({ watchdogTimeout: 900 }), name);
  await mine.write.lock();
  const reading = await mine.read.lock();
  await mine.write.unlock();
  expect(await theirs.write.tryLock(1500)).toBe(false);
  expect(reading.isValid()).toBe(true);
});

test('an upgrade is refused at once, and the read hold stays', async ({ mine, theirs, name }) => {
  await mine.read.lock();
  expect(await mine.write.tryLock(600_000)).toBe(false);
  // Were it to wait, the bound would make this a LockTimeoutError.
  const error = await failureOf(mine.write.lock({ wait: 2000 }));
  expect(error).toBeInstanceOf(DeadlockError);
  expect(error).toMatchObject({ code: 'DEADLOCK', lockName: name });
  expect(mine.read.isHeld()).toBe(true);
  expect(await theirs.read.tryLock()).toBe(true);
});

test('an upgrade inside withLock is refused through any object', async ({ mine, client, name }) => {
  await mine.read.withLock(async () => {
    await expect(client.getLock(name).lock({ wait: 2000 })).rejects.toThrow(DeadlockError);
  });
});

test('unlocking the side that is not held rejects', async ({ mine }) => {
  await mine.read.lock();
  await expect(mine.write.unlock()).rejects.toThrow(NotHeldError);
  await mine.read.unlock();
  await mine.write.lock();
  await expect(mine.read.unlock()).rejects.toThrow(NotHeldError);
  expect(await mine.write.isLocked()).toBe(true);
});

test('a queued writer holds back new readers but not a re-entry', async ({ mine, theirs, third }) => {
  await mine.read.lock();
  const writer = theirs.write.tryLock(10_000);
  await theirs.write.isLocked();

  expect(await third.read.tryLock()).toBe(false);
  expect(await mine.read.tryLock()).toBe(true);
  await mine.read.unlock();
  await mine.read.unlock();
  expect(await writer).toBe(true);
});

test('readers behind a writer that gives up enter at once', async ({ mine, theirs, third }) => {
  await mine.read.lock();
  const controller = new AbortController();
  const writer = failureOf(theirs.write.lock({ signal: controller.signal }));
  await theirs.write.isLocked();
  const reader = third.read.tryLock(10_000);
  await third.read.isLocked();
  controller.abort();
  await writer;
  expect(await reader).toBe(true);
});

test('overlapping readers do not starve a writer', async ({ mine, theirs }) => {
  let reads = 0;
  let written = false;
  const readers = inParallel(4, async (index) => {
    while (!written) await mine.read.withLock(() => sleep(10 + index * 3).then(() => reads++));
  });
  await until(() => reads > 8);
  const acquired = await theirs.write.tryLock(10_000);
  written = true;
  expect(acquired).toBe(true);
  await theirs.write.unlock();
  await readers;
});

test('queued readers enter together, up to the next writer', async ({ mine, theirs }) => {
  const hold = await mine.write.lock();
  const entered = [];
  const leave = gate();
  const enter = (side) =>
    theirs[side].withLock(() => {
      entered.push(side);
      return leave.opened;
    });
  const twenty = Array(20).fill('read');
  const all = Promise.all([...twenty, 'write', 'read'].map(enter));
  await theirs.read.isLocked();
  await hold.release();

  await until(() => entered.length >= 20);
  await theirs.read.isLocked();
  expect(entered).toEqual(twenty);
  leave.open();
  await all;
  expect(entered).toEqual([...twenty, 'write', 'read']);
});

test('each reader has its own lease', async ({ mine, theirs, third }) => {
  const long = await mine.read.lock(20_000);
  const short = await theirs.read.lock(300);
  await abortOf(short.signal);
  expect(await third.write.tryLock(200)).toBe(false);
  await long.release();
  expect(await third.write.tryLock()).toBe(true);
});

test("a reader's long lease leaves with it", async ({ mine, theirs, third }) => {
  await mine.read.lock(500);
  await theirs.read.lock(600_000);
  const writer = third.write.tryLock(10_000);
  await theirs.read.unlock();
  expect(await writer).toBe(true);
});

test('readers enter when a write lease ends', async ({ mine, theirs, third }) => {
  await mine.write.lock(300);
  expect(await Promise.all([theirs.read.tryLock(10_000), third.read.tryLock(10_000)])).toEqual([true, true]);
  await expect(mine.write.unlock()).rejects.toThrow(LockLostError);
});

test('forceUnlock removes every reader, through the read side only', async ({ mine, theirs, third }) => {
  const holds = await Promise.all([mine.read.lock(), theirs.read.lock()]);
  expect(await third.write.forceUnlock()).toBe(false);
  expect(await third.write.remainTimeToLive()).toBe(-2);
  expect(await third.read.isLocked()).toBe(true);

  expect(await third.read.forceUnlock()).toBe(true);
  for (const hold of holds) expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
  expect(await third.write.tryLock()).toBe(true);
});

test('forceUnlock on the read side leaves a writer alone', async ({ mine, theirs }) => {
  await mine.write.lock();
  expect(await theirs.read.forceUnlock()).toBe(false);
  expect(await theirs.read.remainTimeToLive()).toBe(-2);
  expect(await theirs.write.isLocked()).toBe(true);
});

test('a writer is never beside anyone, in a mixed crowd', async ({ mine, theirs, third, redis, name }) => {
  const inside = { read: 0, write: 0 };
  const seenByWriters = [];
  const writersSeenByReaders = [];
  await inParallel(12, async (task) => {
    for (let round = 0; round < 12; round++) {
      const side = (task + round) % 4 === 0 ? 'write' : 'read';
      await [mine, theirs, third][task % 3][side].withLock(async () => {
        inside[side]++;
        await sleep(1);
        if (side === 'write') seenByWriters.push({ ...inside });
        else writersSeenByReaders.push(inside.write);
        inside[side]--;
      });
    }
  });
  expect(seenByWriters).toEqual(Array(36).fill({ read: 0, write: 1 }));
  expect(writersSeenByReaders).toEqual(Array(108).fill(0));
  expect(await redis.keysOf(name)).toEqual([]);
});
