import { ConnectionError } from 'redis-baton';
import { expect } from 'vitest';
import {
  COMMAND_TIMEOUT,
  caughtUp,
  durationOf,
  forEachLockType,
  isScript,
  LEASE,
  LONG,
  noKeyLeft,
  reconnected,
  SLACK,
  testWithProxy,
} from '../support/faults.js';
import { canTake, recordEvents } from '../support/observers.js';
import { failureOf, sleep, until } from '../support/waiting.js';

const test = testWithProxy();

const lostReplies = {
  'a reset': (link) => link.cutAtReply(),
  silence: (link) => link.replies.swallow(),
};

forEachLockType('outliving', test, (test, type) => {
  for (const [how, loseReply] of Object.entries(lostReplies)) {
    test(`one release frees a hold whose grant was lost to ${how}`, async ({
      connectByProxy,
      proxy,
      rival,
      redis,
      name,
    }) => {
      const lock = type.open(connectByProxy({ watchdogTimeout: LONG }), name);
      await caughtUp(lock);
      const struck = proxy.onNext(isScript, loseReply);
      await lock.lock();
      await struck;
      expect([lock.getHoldCount(), await canTake(rival)]).toEqual([1, false]);
      await lock.unlock();
      expect(await canTake(rival)).toBe(true);
      if (type.leavesNoKey) await noKeyLeft(redis, name);
    });
  }

  test('a tryLock whose reply was lost is not refused by its own grant', async ({ lock, proxy }) => {
    await caughtUp(lock);
    const struck = proxy.onNext(isScript, (link) => link.cutAtReply());
    expect(await lock.tryLock()).toBe(true);
    await struck;
  });

  test('a release whose reply was lost succeeds and spares the next holder', async ({ client, lock, rival, proxy }) => {
    const losses = recordEvents(client, 'lost');
    await lock.lock(LONG);
    const waiter = rival.lock();
    await caughtUp(rival);
    const struck = proxy.onNext(isScript, (link) => link.cutAtReply());
    await lock.unlock();
    await struck;
    const next = await waiter;
    expect(await canTake(lock)).toBe(false);
    await next.release();
    expect(losses).toEqual([]);
  });

  test('a waiter whose reply was lost is queued only once', async ({ lock, rival, proxy }) => {
    const first = await rival.lock();
    await caughtUp(lock);
    const struck = proxy.onNext(isScript, (link) => link.cutAtReply());
    const waiter = lock.lock(LONG);
    await struck;
    await reconnected(lock);
    await first.release();
    await (await waiter).release();
    expect(await canTake(rival)).toBe(true);
  });

  const { harm, watchdogTimeout, delay } = type.remembersCancels
    ? { harm: 'takes nothing', watchdogTimeout: LONG, delay: 0 }
    : { harm: 'costs a lease at most', watchdogTimeout: LEASE, delay: LEASE + SLACK };

  test(`an acquire that arrives after its cancel ${harm}`, async ({ connectByProxy, proxy, rival, name }) => {
    // The request is not yet void when it arrives.
    const lock = type.open(connectByProxy({ commandTimeout: 20_000, watchdogTimeout }), name);
    await caughtUp(lock);
    const controller = new AbortController();
    const heldBack = proxy.onNext(isScript, (link) => link.requests.hold());
    const attempt = failureOf(lock.lock({ signal: controller.signal }));
    const link = await heldBack;
    controller.abort();
    await attempt;
    link.cutClient();
    await reconnected(lock);

    link.requests.deliver();
    await link.closed;
    expect(await rival.tryLock(delay)).toBe(true);
  });

  test(`an acquire that arrives after its resent copy was released ${harm}`, async ({
    connectByProxy,
    proxy,
    rival,
    name,
  }) => {
    const lock = type.open(connectByProxy({ commandTimeout: 20_000, watchdogTimeout }), name);
    await caughtUp(lock);
    const heldBack = proxy.onNext(isScript, (link) => link.requests.hold());
    const attempt = lock.lock();
    const link = await heldBack;
    link.cutClient();
    await (await attempt).release();

    link.requests.deliver();
    await link.closed;
    expect(await rival.tryLock(delay)).toBe(true);
  });

  test('an acquire that arrives after every trace of it has gone takes nothing', async ({
    lock,
    rival,
    proxy,
    redis,
    name,
  }) => {
    await caughtUp(lock);
    const heldBack = proxy.onNext(isScript, (link) => link.requests.hold());
    await (await lock.lock(LONG)).release();
    const link = await heldBack;
    // Where no key shows how long a request counts, only the clock does.
    if (type.leavesNoKey && type.remembersCancels) await noKeyLeft(redis, name);
    else await sleep(2 * COMMAND_TIMEOUT);

    link.requests.deliver();
    await link.closed;
    expect(await canTake(rival)).toBe(true);
  });

  test('a renewal that arrives after the release brings nothing back', async ({ lock, rival, proxy }) => {
    const hold = await lock.lock();
    const link = await proxy.onNext(isScript, (link) => link.requests.hold());
    link.cutClient();
    await hold.release();

    link.requests.deliver();
    await link.closed;
    expect(await canTake(rival)).toBe(true);
  });

  test('a forceUnlock that arrives late spares a newer holder', async ({ connectByProxy, proxy, other, name }) => {
    const theirs = type.open(other, name);
    const first = await theirs.lock();
    const heldBack = proxy.onNext(
      (command) => isScript(command) && command.some((word) => word.includes('evict')),
      (link) => link.requests.hold(),
    );
    const forced = type.open(connectByProxy({ commandTimeout: 20_000 }), name).forceUnlock();
    const link = await heldBack;
    await first.release();
    const second = await theirs.lock();

    link.requests.deliver();
    await forced;
    expect(await theirs.isLocked()).toBe(true);
    await second.release();
  });

  test('aborting or releasing at once leaves no key and no renewals', async ({ lock, proxy, redis, name }) => {
    for (let round = 0; round < 40; round++) {
      const controller = new AbortController();
      const attempt = lock.lock({ signal: controller.signal }).then(
        (hold) => hold.release(),
        (error) => expect(error).toBe(controller.signal.reason),
      );
      // The abort strikes before the request leaves, while it travels, or after the grant.
      if (round % 3 === 1) await new Promise(setImmediate);
      if (round % 3 === 2) await caughtUp(lock);
      controller.abort();
      await attempt;
    }
    await until(async () => !(await lock.isLocked()));
    if (type.leavesNoKey) await noKeyLeft(redis, name);
    const scripts = proxy.commands('EVALSHA');
    await sleep(LEASE);
    expect(proxy.commands('EVALSHA')).toBe(scripts);
  });

  test('a release that cannot get through rejects, and a rival enters within a lease', async ({
    lock,
    rival,
    proxy,
  }) => {
    await lock.lock();
    proxy.swallow();
    const failure = failureOf(lock.unlock());
    expect(await durationOf(rival.lock())).toBeLessThan(LEASE + SLACK);
    expect(await failure).toBeInstanceOf(ConnectionError);
    expect(lock.isHeld()).toBe(false);
  });

  test('a release that failed in an outage is made up for afterwards', async ({ lock, rival, proxy }) => {
    await lock.lock(LONG);
    proxy.refuse();
    await expect(lock.unlock()).rejects.toThrow(ConnectionError);
    proxy.heal();
    expect(await rival.tryLock(10_000)).toBe(true);
  });

  test('a wait that was aborted in an outage is withdrawn afterwards', async ({
    connectByProxy,
    proxy,
    rival,
    name,
  }) => {
    const lock = type.open(connectByProxy({ watchdogTimeout: LONG }), name);
    const first = await rival.lock();
    const controller = new AbortController();
    const attempt = failureOf(lock.lock({ signal: controller.signal }));
    await caughtUp(lock);
    proxy.swallow();
    await first.release();
    controller.abort();
    await attempt;
    proxy.heal();
    expect(await rival.tryLock(10_000)).toBe(true);
  });
});

test.concurrent('a multi-lock that times out frees its other members at once', async ({
  connectByProxy,
  other,
  name,
}) => {
  const names = ['a', 'b', 'c'].map((member) => `${name}:${member}`);
  const client = connectByProxy({ watchdogTimeout: LONG });
  await other.getLock(names[2]).lock();
  const lock = client.getMultiLock(names);
  expect(await lock.tryLock(300)).toBe(false);
  await caughtUp(lock);
  expect(await canTake(other.getMultiLock(names.slice(0, 2)))).toBe(true);
});
