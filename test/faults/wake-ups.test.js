import { LockLostError } from 'redis-baton';
import { expect, vi } from 'vitest';
import {
  COMMAND_TIMEOUT,
  caughtUp,
  durationOf,
  forEachLockType,
  isSubscribe,
  LEASE,
  LONG,
  reconnected,
  SLACK,
  testWithProxy,
} from '../support/faults.js';
import { lockTypes } from '../support/lock-types.js';
import { recordEvents } from '../support/observers.js';
import { abortOf, sleep, until } from '../support/waiting.js';

const { processClock } = await vi.hoisted(() => import('../support/process-clock.js'));

vi.setConfig({ maxConcurrency: 16 });
const test = testWithProxy();

const CHECK_IN = 1000;
/** How long Redis keeps the waiters of a silent client. */
const SILENCE_ALLOWED = 5000;

const subscriberOf = (proxy) => proxy.links().find((link) => link.subscribed);

forEachLockType('wake-ups', test, (test, type) => {
  for (const outage of ['refuse', 'swallow']) {
    test(`an unbounded wait rides out an outage: ${outage}`, async ({ lock, rival, proxy }) => {
      const first = await rival.lock();
      const waiter = lock.lock();
      await caughtUp(lock);
      proxy[outage]();
      await first.release();
      await sleep(2 * COMMAND_TIMEOUT);
      proxy.heal();
      const hold = await waiter;
      expect(await rival.tryLock()).toBe(false);
      await hold.release();
    });
  }

  test('a waiter that was taken for dead is served all the same', async ({ lock, rival, proxy }) => {
    const first = await rival.lock();
    const waiter = lock.lock();
    await caughtUp(lock);
    proxy.swallow();
    await sleep(SILENCE_ALLOWED + CHECK_IN);
    await first.release();
    const second = await rival.lock({ wait: 0 });
    proxy.heal();
    await reconnected(lock);
    await second.release();
    expect((await waiter).isValid()).toBe(true);
  });

  test('an idle connection that went half-open is replaced', async ({ lock, proxy }) => {
    await caughtUp(lock);
    const silent = proxy.links();
    for (const link of silent) link.swallow();
    await until(() => silent.every((link) => !link.open));
    expect(await lock.tryLock()).toBe(true);
  });

  test('a slow link is not taken for a dead one', async ({ connectByProxy, proxy, name }) => {
    const lock = type.open(connectByProxy({ watchdogTimeout: 3 * LEASE, commandTimeout: 2000 }), name);
    const hold = await lock.lock();
    const connections = proxy.connections();
    proxy.delay(150);
    await sleep(3 * LEASE);
    await hold.release();
    expect(proxy.connections()).toBe(connections);
  });

  if (!type.pushesLoss) return;

  test('a waiter enters although its subscriber hears nothing', async ({ connectByProxy, proxy, rival, name }) => {
    const lock = type.open(connectByProxy({ watchdogTimeout: LONG, commandTimeout: 20_000 }), name);
    const first = await rival.lock();
    const waiter = lock.lock();
    await caughtUp(lock);
    subscriberOf(proxy).swallow();
    await first.release();
    expect(await durationOf(waiter)).toBeLessThan(CHECK_IN + SLACK);
  });

  test('a waiter enters although it can never subscribe', async ({ lock, rival, proxy }) => {
    proxy.onCommand((command, link) => isSubscribe(command) && link.swallow());
    const first = await rival.lock();
    const waiter = lock.lock();
    await caughtUp(lock);
    await first.release();
    expect(await durationOf(waiter)).toBeLessThan(CHECK_IN + SLACK);
  });

  // In these the lease is fixed and outlasts the test, so no renewal can bring the news.
  for (const fault of ['swallow', 'cut']) {
    test(`messages arrive again after the subscriber's link failed: ${fault}`, async ({ lock, other, proxy, name }) => {
      await caughtUp(lock);
      const broken = subscriberOf(proxy);
      const resubscribed = proxy.onNext(isSubscribe);
      broken[fault]();
      await resubscribed;
      const { signal } = await lock.lock(LONG);
      await type.open(other, name).forceUnlock();
      expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
    });
  }

  test('a holder that missed being forced out is told once it has resubscribed', async ({
    lock,
    other,
    proxy,
    name,
  }) => {
    const { signal } = await lock.lock(LONG);
    subscriberOf(proxy).swallow();
    await type.open(other, name).forceUnlock();
    expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
  });
});

// Runs alone, because it stops the clock of the whole process. No check-in falls due then, which would find the grant.
test('a release while the waiter is still subscribing is not missed', async ({
  connectByProxy,
  other,
  proxy,
  name,
  onTestFinished,
}) => {
  const client = connectByProxy({ watchdogTimeout: LONG, commandTimeout: 20_000 });
  const types = lockTypes.filter((type) => type.pushesLoss && type.queues);
  const holds = await Promise.all(types.map((type) => type.openRival(other, `${name}/${type.title}`).lock()));
  const grants = recordEvents(client, 'acquired');
  processClock.stop();
  onTestFinished(processClock.restore);

  const subscribing = proxy.onNext(isSubscribe, (link) => link.requests.hold());
  const locks = types.map((type) => type.open(client, `${name}/${type.title}`));
  const entered = [];
  const waiters = Promise.allSettled(locks.map((lock, index) => lock.withLock(() => entered.push(index))));
  const link = await subscribing;
  await Promise.all(locks.map(caughtUp));
  await Promise.all(holds.map((hold) => hold.release()));
  await Promise.all(locks.map(caughtUp));
  expect(entered).toEqual([]);

  link.requests.deliver();
  await Promise.race([waiters, sleep(SLACK)]);
  processClock.restore();
  expect(entered).toHaveLength(types.length);
  expect(new Set(grants.map(({ waited }) => waited)), 'the time that the client saw pass').toEqual(new Set([0]));
});
