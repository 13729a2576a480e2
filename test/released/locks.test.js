// The guard of format 1: the released client and the current one share every type of lock.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { noKeyLeft } from '../support/faults.js';
import { testOn } from '../support/fixtures.js';
import { allTypes, spinLock } from '../support/lock-types.js';
import { canTake } from '../support/observers.js';
import { abortOf, failureOf, inParallel, watch } from '../support/waiting.js';
import { inBothDirections, untilWaiting } from './versions.js';

const testOnServer = testOn();

for (const { mode, options, types } of [
  { mode: 'default mode', options: {}, types: allTypes },
  { mode: 'Redisson mode', options: { redisson: true }, types: allTypes.filter((type) => type !== spinLock) },
]) {
  describe.concurrent(mode, () => {
    inBothDirections(
      testOnServer,
      (test) => {
        for (const type of types) describe(type.title, () => describeType(test, type));
        describe('read-write lock', () => describeReadWrite(test));
        describe('fencing', () => describeFencing(test));
        describe('named owner', () => describeNamedOwner(test));
      },
      options,
    );
  });
}

function describeType(test, type) {
  test('each excludes the other, and no key is left', async ({ first, second, name, redis }) => {
    const rival = type.openRival(second, name);
    const hold = await type.open(first, name).lock({ lease: 60_000 });
    expect(await rival.tryLock()).toBe(false);
    expect(await failureOf(rival.lock({ wait: 20 }))).toMatchObject({ code: 'LOCK_TIMEOUT' });
    const view = type.open(second, name);
    expect(await view.isLocked()).toBe(true);
    expect(await view.remainTimeToLive()).toSatisfy((left) => left > 30_000 && left <= 60_000);

    await hold.extend(120_000);
    expect(await view.remainTimeToLive()).toBeGreaterThan(60_000);
    await hold.release();
    expect(await canTake(rival)).toBe(true);
    if (type.leavesNoKey) await noKeyLeft(redis, name);
  });

  test('a contended counter loses no update', async ({ first, second, connectAs, name, redis }) => {
    const clients = [first, second, connectAs('first'), connectAs('second')];
    let counter = 0;
    await inParallel(6, async (index) => {
      const lock = type.openRival(clients[index % clients.length], name);
      for (let round = 0; round < 4; round++) {
        await lock.withLock(async () => {
          const seen = counter;
          await redis.server.admin.ping();
          counter = seen + 1;
        });
      }
    });
    expect(counter).toBe(24);
    if (type.leavesNoKey) await noKeyLeft(redis, name);
  });

  test("forceUnlock takes the other's hold", async ({ first, second, name }) => {
    const hold = await type.open(first, name).lock();
    expect(await type.open(second, name).forceUnlock()).toBe(true);
    expect(await canTake(type.openRival(second, name))).toBe(true);
    expect(await failureOf(hold.release())).toMatchObject({ code: 'LOCK_LOST' });
  });

  if (type.pushesLoss) {
    test('a holder that is forced out is told, though it renews nothing', async ({ first, second, name }) => {
      const hold = await type.open(second, name).lock({ lease: 600_000 });
      await type.open(first, name).forceUnlock();
      expect(await abortOf(hold.signal)).toMatchObject({ code: 'LOCK_LOST' });
    });
  }

  // A multi-lock that is handed one member has to ask for the others.
  if (type.queues && type.memberNames('').length === 1) {
    test('a release hands it over by message', ({ first, byMessage }) =>
      byMessage(async ({ listener, name, hears }) => {
        const hold = await type.openRival(first, name).lock();
        const waiter = type.open(listener, name).lock();
        await untilWaiting(first, name, 1);
        expect((await hears(waiter, () => hold.release())).isValid()).toBe(true);
        expect(await type.openRival(first, name).tryLock()).toBe(false);
      }));
  }

  if (type.queues) {
    test('waiters go in arrival order, past one that gave up', async ({ first, connectAs, name }) => {
      const hold = await type.open(first, name).lock();
      const quitter = new AbortController();
      const order = [];
      const waiters = [];
      for (const [place, role] of ['second', 'first', 'second', 'second', 'first'].entries()) {
        const signal = place === 2 ? quitter.signal : undefined;
        waiters.push(type.openRival(connectAs(role), name).withLock(() => order.push(place), { signal }));
        await untilWaiting(first, type.memberNames(name), place + 1);
      }
      quitter.abort();
      await failureOf(waiters.splice(2, 1)[0]);
      await hold.release();
      await Promise.all(waiters);
      expect(order).toEqual([0, 1, 3, 4]);
    });

    test('a lapsed hold passes to the waiter', async ({ first, second, name }) => {
      const lapsing = await type.open(first, name).lock({ lease: 300 });
      await type.openRival(second, name).withLock(() => expect(lapsing.isValid()).toBe(false));
    });
  }
}

function describeReadWrite(test) {
  test('readers share it, and a waiting writer holds back later ones', async ({ first, second, connectAs, name }) => {
    const read = (client) => client.getReadWriteLock(name).readLock();
    const holds = [await read(first).lock(), await read(second).lock({ wait: 0 })];
    const writer = watch(connectAs('first').getReadWriteLock(name).writeLock().lock());
    await untilWaiting(second, name, 1);
    expect(await read(connectAs('second')).tryLock()).toBe(false);

    await holds[0].release();
    expect((await first.inspect(name)).waiters).toHaveLength(1);
    await holds[1].release();
    expect((await writer.done).isValid()).toBe(true);
  });

  test('a downgrade lets a waiting reader in, and no writer', ({ first, second, byMessage, redis }) =>
    byMessage(async ({ listener, name, hears }) => {
      const both = first.getReadWriteLock(name);
      const writing = await both.writeLock().lock();
      const reading = await both.readLock().lock();
      const reader = listener.getReadWriteLock(name).readLock().lock();
      await untilWaiting(first, name, 1);
      await (await hears(reader, () => writing.release())).release();

      const writer = second.getReadWriteLock(name).writeLock();
      expect(await writer.tryLock()).toBe(false);
      await reading.release();
      expect(await canTake(writer)).toBe(true);
      await noKeyLeft(redis, name);
    }));
}

function describeFencing(test) {
  test('tokens rise with every grant, free or handed over', async ({ first, second, name }) => {
    const tokens = [];
    const take = (client) =>
      client.getFencedLock(name).withLock(async ({ token }) => {
        tokens.push(token);
        await nextTurn();
      });
    for (const client of [first, second, first, second]) await take(client);
    await inParallel(8, (index) => take(index % 2 ? first : second));
    expect(tokens.filter(Number.isSafeInteger)).toHaveLength(12);
    expect(tokens).toEqual([...new Set(tokens)].sort((a, b) => a - b));
  });

  test('a message carries the token that Redis has on record', ({ first, byMessage }) =>
    byMessage(async ({ listener, name, hears }) => {
      const hold = await first.getFencedLock(name).lock();
      const waiter = listener.getFencedLock(name).lock();
      await untilWaiting(first, name, 1);
      const { token } = await hears(waiter, () => hold.release());
      expect(token).toBeGreaterThan(hold.token);
      expect((await first.inspect(name)).holders).toMatchObject([{ token }]);
    }));
}

function describeNamedOwner(test) {
  // Quotes, a backslash, a space and letters outside ASCII, since an owner is stored in JSON and in a field's name.
  const owner = 'job "7" \\ é/雪';

  for (const [title, open] of Object.entries({
    plain: (client, name, options) => client.getLock(name, options),
    fenced: (client, name, options) => client.getFencedLock(name, options),
    read: (client, name, options) => client.getReadWriteLock(name, options).readLock(),
  })) {
    test(`a ${title} lock is taken again, extended and unlocked by the other`, async ({ first, second, name }) => {
      const hold = await open(first, name, { owner }).lock({ lease: 30_000 });
      expect(await failureOf(open(second, name, { owner: 'another' }).unlock())).toMatchObject({ code: 'NOT_HELD' });

      const there = open(second, name, { owner });
      await there.extend(120_000);
      expect(await open(first, name).remainTimeToLive()).toBeGreaterThan(60_000);
      expect((await there.lock({ wait: 0 })).token).toBe(hold.token);
      expect((await first.inspect(name)).holders).toMatchObject([{ owner }]);

      await there.unlock();
      await abortOf(hold.signal);
      expect(await first.getLock(name).isLocked()).toBe(false);
    });
  }

  test('an extension by the other reaches the taker by message', async ({ first, second, name }) => {
    // Nothing renews a fixed lease, so only a message can tell the taker.
    const hold = await second.getLock(name, { owner }).lock({ lease: 1500 });
    await first.getLock(name, { owner }).extend(60_000);
    const later = await first.getLock(`${name}:clock`).lock({ lease: 1600 });
    await abortOf(later.signal);
    expect(hold.isValid()).toBe(true);
  });

  test('waiters of one owner enter together', async ({ first, second, connectAs, name, redis }) => {
    const hold = await connectAs('first').getLock(name).lock();
    const takers = [first, second].map((client) => client.getLock(name, { owner }).lock());
    await untilWaiting(first, name, 2);
    await hold.release();
    expect((await Promise.all(takers)).map((taker) => taker.isValid())).toEqual([true, true]);
    await second.getLock(name, { owner }).unlock();
    await noKeyLeft(redis, name);
  });
}
