import { LockLostError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { cluster } from '../support/deployments.js';
import { testOn } from '../support/fixtures.js';
import { each, LONG, WAIT } from '../support/topologies/contests.js';
import { startCluster, startSentinel } from '../support/topologies/index.js';
import { eventually } from '../support/topologies/members.js';
import { oneSlot, test } from '../support/topologies/scene.js';
import { abortOf, gate, watch } from '../support/waiting.js';

/** Each puts a feature into the middle of its work, and resolves to a function that finishes and checks it. */
const features = {
  async semaphore(client, other, name) {
    const [semaphore, rival] = [client, other].map((side) => side.getSemaphore(name, 3));
    const hold = await semaphore.acquire(2);
    const waiter = watch(rival.acquire(2));
    await rival.availablePermits();
    return async () => {
      expect([await semaphore.availablePermits(), waiter.settled]).toEqual([1, false]);
      await hold.release();
      await (await waiter.done).release();
      expect(await semaphore.availablePermits()).toBe(3);
    };
  },

  async latch(client, other, name) {
    const [latch, twin] = [client, other].map((side) => side.getCountDownLatch(name));
    await latch.trySetCount(3);
    await latch.countDown();
    const waiter = watch(twin.await());
    await twin.getCount();
    return async () => {
      expect([await latch.trySetCount(9), await latch.getCount()]).toEqual([false, 2]);
      await latch.countDown();
      expect([await twin.getCount(), waiter.settled]).toEqual([1, false]);
      await latch.countDown();
      expect(await waiter.done).toBe(true);
    };
  },

  async condition(client, other, name) {
    const [lock, rival] = [client, other].map((side) => side.getLock(name));
    const holding = gate();
    let ready = false;
    const sleeper = watch(
      lock.withLock(async (hold) => {
        holding.open();
        while (!ready) await lock.newCondition().await();
        return hold.isValid();
      }),
    );
    await holding.opened;
    await rival.withLock(() => {});
    return async () => {
      await rival.withLock(() => {
        ready = true;
        return rival.newCondition().signal();
      });
      expect(await sleeper.done).toBe(true);
    };
  },

  async fencing(client, other, name) {
    const [lock, rival] = [client, other].map((side) => side.getFencedLock(name));
    const hold = await lock.lock();
    const waiter = watch(rival.withLock(({ token }) => token));
    await rival.isLocked();
    return async () => {
      await hold.release();
      const second = await waiter.done;
      expect(second).toBeGreaterThan(hold.token);
      expect(await lock.withLock(({ token }) => token)).toBeGreaterThan(second);
    };
  },

  async 'named owner'(client, other, name) {
    const [here, there] = [client, other].map((side) => side.getFencedLock(name, { owner: 'job-7' }));
    const { token, signal } = await here.lock(LONG);
    return async () => {
      await there.extend(2 * LONG);
      expect([(await there.lock({ wait: 0 })).token, signal.aborted]).toEqual([token, false]);
      await there.unlock();
      expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
      expect(await here.isLocked()).toBe(false);
    };
  },
};

/** Begins every feature, and resolves to a function that finishes them all. */
async function beginAll(client, other, name) {
  const titles = Object.keys(features).map((title) => ({ title }));
  const begun = await each(titles, async ({ title }) => ({
    title,
    finish: await features[title](client, other, name + title),
  }));
  return () => each(begun, ({ finish }) => finish());
}

describe('on a Cluster, semaphores, latches, conditions, tokens and named owners', () => {
  const test = testOn(cluster);

  test('work on every shard', async ({ client, other, name }) => {
    for (let index = 0; index < 5; index++) await (await beginAll(client, other, `${name}/${index}`))();
  });

  test('carry on after their slot has moved', async ({ client, other, redis }) => {
    const { name, key } = oneSlot();
    const finish = await beginAll(client, other, name);
    const to = await redis.moveSlot(key);
    expect(await to.admin.keys(`*${name}*`)).toHaveLength(Object.keys(features).length);
    await finish();
  });

  for (const moved of [false, true]) {
    test(`carry on while it moves, from the ${moved ? 'new' : 'old'} shard`, async ({ client, other, redis }) => {
      const { name, key } = oneSlot();
      const finishOld = await beginAll(client, other, `${name}old`);
      let finishNew;
      await redis.moveSlot(key, {
        async during({ moveKeys }) {
          if (moved) await moveKeys();
          [finishNew] = await Promise.all([beginAll(client, other, `${name}new`), finishOld()]);
        },
      });
      await finishNew();
    });
  }
});

describe.concurrent('tokens rise, counts survive and waiters carry on', { timeout: 2 * WAIT }, () => {
  // A bounded call may give up while its client looks for a new primary.
  const untilAnswered = (clients, name) =>
    Promise.all(
      clients.map((client) =>
        eventually(() =>
          client
            .getLock(name)
            .isLocked()
            .then(
              () => true,
              () => false,
            ),
        ),
      ),
    );

  test("when a Cluster's primary crashes", async ({ own, open }) => {
    const group = await own(startCluster());
    const { name, key } = oneSlot();
    const clients = [open(group.target), open(group.target)];
    const finish = await beginAll(...clients, name);
    const old = await group.primaryOf(key);
    await old.kill();
    await eventually(async () => (await group.primaryOf(key)) !== old);
    await untilAnswered(clients, name);
    await finish();
  });

  test("when Sentinel's primary crashes", async ({ own, open }) => {
    const group = await own(startSentinel());
    const clients = [open(group.target), open(group.target)];
    const finish = await beginAll(...clients, 'job');
    const old = await group.primary();
    await old.kill();
    await group.successorOf(old);
    await untilAnswered(clients, 'job');
    await finish();
  });
});
