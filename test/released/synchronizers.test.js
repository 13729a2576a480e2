// The guard of format 1, for semaphores, latches, conditions and inspection.
import { hostname } from 'node:os';
import { describe, expect } from 'vitest';
import { cluster } from '../support/deployments.js';
import { noKeyLeft } from '../support/faults.js';
import { testOn } from '../support/fixtures.js';
import { criticalSection } from '../support/observers.js';
import { failureOf, gate, inParallel, until, watch } from '../support/waiting.js';
import { inBothDirections, untilWaiting } from './versions.js';

describe.concurrent('on one server', () => {
  const testOnServer = testOn();
  inBothDirections(testOnServer, (test) => {
    describe('semaphore', () => describeSemaphore(test));
    describe('latch', () => describeLatch(test));
    describe('condition', () => describeCondition(test));
    describe('inspection', () => describeInspection(test));

    test("a spin lock's owner is extended and unlocked by the other", async ({ first, second, name, redis }) => {
      await first.getSpinLock(name, { owner: 'job' }).lock({ lease: 30_000 });
      const there = second.getSpinLock(name, { owner: 'job' });
      await there.extend(120_000);
      expect(await first.getSpinLock(name).remainTimeToLive()).toBeGreaterThan(60_000);
      await there.unlock();
      await noKeyLeft(redis, name);
    });
  });
  describe('in Redisson mode', () => inBothDirections(testOnServer, describeCondition, { redisson: true }));
});

describe.concurrent('on a Cluster', () => {
  inBothDirections(testOn(cluster), (test) => {
    test('waiters are handed the lock in arrival order', async ({ first, connectAs, name, redis }) => {
      const hold = await first.getFairLock(name).lock();
      const order = [];
      const waiters = [];
      for (const [place, role] of ['second', 'first', 'second'].entries()) {
        const lock = connectAs(role).getFairLock(name);
        waiters.push(lock.withLock(() => order.push(place)));
        await untilWaiting(first, name, place + 1);
      }
      await hold.release();
      await Promise.all(waiters);
      expect(order).toEqual([0, 1, 2]);
      await noKeyLeft(redis, name);
    });
  });
});

function describeSemaphore(test) {
  test('both count the same permits', async ({ first, second, name, redis }) => {
    const [here, there] = [first.getSemaphore(name, 5), second.getSemaphore(name, 5)];
    const three = await here.acquire(3);
    expect(await there.availablePermits()).toBe(2);
    expect(await there.tryAcquire(3)).toBeNull();
    const two = await there.tryAcquire(2);
    expect(await here.availablePermits()).toBe(0);
    await Promise.all([three.release(), two.release()]);
    await noKeyLeft(redis, name);
  });

  test('permits are handed over by message, and nobody overtakes', ({ first, connectAs, byMessage }) =>
    byMessage(async ({ listener, name, hears }) => {
      const hold = await first.getSemaphore(name, 3).acquire(2);
      const waiter = listener.getSemaphore(name, 3).acquire(2);
      await untilWaiting(first, name, 1);
      const latecomer = connectAs('first').getSemaphore(name, 3);
      expect(await latecomer.tryAcquire(1)).toBeNull();
      expect((await hears(waiter, () => hold.release())).isValid()).toBe(true);
      expect(await latecomer.availablePermits()).toBe(1);
    }));

  test('a crowd never exceeds the permits', async ({ first, second, name, redis }) => {
    const section = criticalSection();
    const fill = () => until(() => section.mostInside >= 3);
    await inParallel(20, (index) =>
      (index % 2 ? first : second).getSemaphore(name, 3).withPermits(1, () => section.pass(fill)),
    );
    expect(section).toMatchObject({ passes: 20, mostInside: 3 });
    await noKeyLeft(redis, name);
  });

  test('its name is no lock or latch to the other', async ({ first, second, name }) => {
    await first.getSemaphore(name, 3).acquire();
    expect(await failureOf(second.getLock(name).tryLock())).toMatchObject({ code: 'KEY_CLASH' });
    expect(await failureOf(second.getCountDownLatch(name).trySetCount(1))).toMatchObject({ code: 'KEY_CLASH' });
  });
}

function describeLatch(test) {
  test('both count it down, and its waiters hear by message', ({ first, second, byMessage, redis }) =>
    byMessage(async ({ listener, name, hears }) => {
      const [here, there] = [first.getCountDownLatch(name), second.getCountDownLatch(name)];
      expect([await here.trySetCount(2), await there.trySetCount(5)]).toEqual([true, false]);
      const waiter = watch(listener.getCountDownLatch(name).await());
      await untilWaiting(first, name, 1);

      await there.countDown();
      expect([await here.getCount(), await here.await(0), waiter.settled]).toEqual([1, false, false]);
      expect([await hears(waiter.done, () => here.countDown()), await there.getCount()]).toEqual([true, 0]);
      await until(async () => (await first.inspect(name)).holders.length === 0);
      // The ids of the count-downs stay for a while, in case they are repeated.
      for (const key of await redis.keysOf(name)) expect(await redis.server.admin.pttl(key)).toBeLessThan(60_000);
    }));

  test("deleting it lets the other's waiters through", async ({ first, second, name }) => {
    await second.getCountDownLatch(name).trySetCount(3);
    const waiter = second.getCountDownLatch(name).await();
    await untilWaiting(first, name, 1);
    expect(await first.getCountDownLatch(name).delete()).toBe(true);
    expect(await waiter).toBe(true);
  });
}

function describeCondition(test) {
  const awaitOn = (lock, condition, wait) => lock.withLock(async () => await lock.newCondition(condition).await(wait));

  test('a signal wakes the longest waiter of that condition, by message', ({ first, connectAs, byMessage }) =>
    byMessage(async ({ listener, name, hears }) => {
      const elsewhere = watch(awaitOn(connectAs('second').getLock(name), 'other'));
      await untilParked(first, name, 1);
      const [theirs, woken] = [listener.getLock(name), gate()];
      const longest = theirs.withLock(async () => woken.open(await theirs.newCondition('ready').await()));
      await untilParked(first, name, 2);
      const next = watch(awaitOn(connectAs('first').getLock(name), 'ready'));
      await untilParked(first, name, 3);

      const lock = first.getLock(name);
      expect(await hears(woken.opened, () => lock.withLock(() => lock.newCondition('ready').signal()))).toBe(true);
      await longest;
      expect([elsewhere.settled, next.settled]).toEqual([false, false]);
      expect((await first.inspect(name)).waiters).toHaveLength(2);
    }));

  test('signalAll wakes the waiters of both', async ({ first, connectAs, name }) => {
    const waiters = ['second', 'first', 'second'].map((role) => awaitOn(connectAs(role).getLock(name), 'ready'));
    await untilParked(first, name, 3);
    const lock = first.getLock(name);
    await lock.withLock(() => lock.newCondition('ready').signalAll());
    expect(await Promise.all(waiters)).toEqual([true, true, true]);
    expect(await lock.isLocked()).toBe(false);
  });

  test('a waiter whose time runs out queues behind the other', async ({ first, second, name }) => {
    const lock = second.getLock(name);
    let rival;
    const outcome = lock.withLock(async () => {
      rival = first.getLock(name).lock();
      await untilWaiting(first, name, 1);
      return await lock.newCondition().await(30);
    });
    await until(() => rival !== undefined);
    const hold = await rival;
    await until(async () => (await first.inspect(name)).waiters.some(({ condition }) => condition === undefined));
    await hold.release();
    expect(await outcome).toBe(false);
  });
}

function untilParked(client, name, count) {
  return until(async () => {
    const { holders, waiters } = await client.inspect(name);
    return holders.length === 0 && waiters.filter(({ condition }) => condition).length === count;
  });
}

function describeInspection(test) {
  const here = { host: hostname(), pid: process.pid };

  test('a sole holder, whose hash has one field', async ({ first, second, name, labels, redis }) => {
    await first.getLock(name, { owner: 'job' }).lock({ lease: 60_000 });
    expect(await redis.server.admin.hkeys(`baton:{${name}}`)).toEqual([expect.stringMatching(/^baton1=/)]);
    const info = await second.inspect(name);
    expect(info).toMatchObject({
      type: 'lock',
      holders: [{ mode: 'exclusive', owner: 'job', label: labels.first, ...here }],
      waiters: [],
    });
    expect(info.holders[0].timeLeft).toSatisfy((left) => left > 30_000 && left <= 60_000);
    expect(info.holders[0].heldFor).toSatisfy((time) => time >= 0 && time < 30_000);
  });

  test('holders and waiters of both', async ({ first, second, connectAs, name, labels }) => {
    for (const client of [first, second]) await client.getReadWriteLock(name).readLock().lock();
    watch(connectAs('first').getLock(name, { owner: 'job' }).lock());
    await untilWaiting(second, name, 1);
    watch(connectAs('second').getReadWriteLock(name).readLock().lock());
    await untilWaiting(first, name, 2);
    for (const client of [first, second]) {
      expect(await client.inspect(name)).toMatchObject({
        holders: [
          { mode: 'read', label: labels.first, ...here },
          { mode: 'read', label: labels.second, ...here },
        ],
        waiters: [
          { mode: 'exclusive', label: labels.first, owner: 'job', ...here },
          { mode: 'read', label: labels.second, ...here },
        ],
      });
    }
  });

  test('list finds locks, semaphores and latches', async ({ first, second, name }) => {
    await first.getFairLock(`${name}:a`).lock();
    await first.getSemaphore(`${name}:b`, 4).acquire(3);
    await first.getCountDownLatch(`${name}:c`).trySetCount(7);
    const found = [];
    for await (const info of second.list(`${name}:*`)) found.push(info);
    expect(found.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject([
      { name: `${name}:a`, type: 'lock' },
      { name: `${name}:b`, type: 'semaphore', permits: 4, holders: [{ mode: 'permits', permits: 3 }] },
      { name: `${name}:c`, type: 'latch', count: 7 },
    ]);
  });
}
