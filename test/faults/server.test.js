import { ConnectionError, LockLostError } from 'redis-baton';
import { expect, vi } from 'vitest';
import {
  COMMAND_TIMEOUT,
  caughtUp,
  durationOf,
  forEachLockType,
  LEASE,
  LONG,
  noKeyLeft,
  ownServer,
  reconnected,
  SLACK,
  testWithProxy,
  withEveryLockType,
} from '../support/faults.js';
import { canTake, recordEvents } from '../support/observers.js';
import { startProxy } from '../support/proxy.js';
import { abortOf, failureOf, inParallel, sleep, until, watch } from '../support/waiting.js';

// Starting a server blocks the event loop, which too many at once would do for a whole lease.
vi.setConfig({ maxConcurrency: 8 });
const test = testWithProxy().extend({ redis: ownServer });

forEachLockType('server', test, (test, type) => {
  for (const [title, stop, resume] of [
    ['stopped', 'kill', 'restart'],
    ['frozen', 'freeze', 'thaw'],
  ]) {
    test(`a timed attempt on a ${title} server fails and leaves no hold`, async ({ connect, rival, redis, name }) => {
      const lock = type.open(connect({ commandTimeout: COMMAND_TIMEOUT }), name);
      await caughtUp(lock);
      await redis.server[stop]();
      const failure = failureOf(lock.tryLock(300, LONG));
      expect(await durationOf(failure)).toBeLessThan(300 + COMMAND_TIMEOUT + SLACK);
      expect(await failure).toBeInstanceOf(ConnectionError);

      await redis.server[resume]();
      await reconnected(lock);
      expect(await rival.tryLock(5000)).toBe(true);
    });
  }

  test('after an empty restart the holder is told and the waiter enters', async ({ lock, rival, redis }) => {
    const { signal } = await lock.lock(LONG);
    const waiter = rival.lock();
    await caughtUp(rival);
    await redis.server.restart();
    expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
    const next = await waiter;
    await expect(lock.unlock()).rejects.toThrow(LockLostError);
    await next.release();
  });

  test('after an eviction the holder is told and the waiter enters', async ({ lock, rival, redis }) => {
    const { admin } = redis.server;
    const { signal } = await lock.lock();
    const waiter = rival.lock();
    await caughtUp(rival);
    await admin.config('SET', 'maxmemory-policy', 'volatile-lru');
    // One pipeline, so that no client meets the server while it is out of memory.
    const [, [, keys]] = await admin
      .pipeline()
      .config('SET', 'maxmemory', 1)
      .dbsize()
      .config('SET', 'maxmemory', 0)
      .exec();
    expect(keys).toBe(0);
    expect((await abortOf(signal)).message).toMatch(/no longer knows/);
    expect((await waiter).isValid()).toBe(true);
  });

  test('holds, waits and releases while scripts are flushed again and again', async ({
    client,
    lock,
    rival,
    redis,
  }) => {
    const errors = recordEvents(client, 'error');
    const hold = await lock.lock();
    const waiter = rival.lock();
    for (const end = performance.now() + 1.5 * LEASE; performance.now() < end; await sleep(200)) {
      await redis.server.admin.script('FLUSH');
    }
    expect(hold.signal.reason).toBeUndefined();
    await redis.server.admin.script('FLUSH');
    await hold.release();
    await (await waiter).release();
    expect(errors).toEqual([]);
  });

  test('a cancel that overtakes its acquire after a script flush leaves no hold', async ({
    connectByProxy,
    proxy,
    rival,
    redis,
    name,
  }) => {
    const lock = type.open(connectByProxy({ watchdogTimeout: LONG }), name);
    await caughtUp(lock);
    await redis.server.admin.script('FLUSH');
    const controller = new AbortController();
    const attempt = failureOf(lock.lock({ signal: controller.signal }));
    await proxy.onNext(
      ([command]) => command === 'SCRIPT',
      () => controller.abort(),
    );
    await attempt;
    await caughtUp(lock);
    expect(await rival.tryLock(5000)).toBe(true);
    await rival.unlock();
    if (type.leavesNoKey) await noKeyLeft(redis, name);
  });

  // A waiter for several members has yet to ask for the later ones, and one that polls asks anew, which takes memory.
  for (const contended of type.memberNames('').length > 1 || !type.queues ? [false] : [false, true]) {
    test(`renews and releases ${contended ? 'to a waiter ' : ''}while Redis is out of memory`, async ({
      lock,
      rival,
      redis,
    }) => {
      const hold = await lock.lock();
      const waiter = contended && rival.lock();
      await caughtUp(rival);
      await redis.server.admin.config('SET', 'maxmemory', 1);
      await sleep(1.5 * LEASE);
      await hold.release();
      if (waiter) await (await waiter).release();
      expect(await lock.isLocked()).toBe(false);
    });
  }

  test('a new attempt says that Redis is out of memory', async ({ lock, rival, redis }) => {
    await redis.server.admin.config('SET', 'maxmemory', 1);
    const failure = await failureOf(lock.tryLock(0, LONG));
    expect(failure).toBeInstanceOf(ConnectionError);
    expect(failure.message).toMatch(/OOM/);
    await redis.server.admin.config('SET', 'maxmemory', 0);
    expect(await canTake(rival)).toBe(true);
  });

  test('a server that was demoted renews and grants nothing until it is promoted', async ({
    client,
    lock,
    redis,
    name,
    onTestFinished,
  }) => {
    const { admin, port } = redis.server;
    const unreachable = await startProxy(port);
    onTestFinished(() => unreachable.stop());
    unreachable.refuse();
    const { signal } = await lock.lock();
    await admin.replicaof('127.0.0.1', unreachable.port);

    const waiter = type.open(client, `${name}/patient`).lock();
    const failure = await failureOf(type.open(client, `${name}/hasty`).tryLock());
    expect(failure).toBeInstanceOf(ConnectionError);
    expect(failure.message).toMatch(/READONLY|replica/);
    expect(await abortOf(signal)).toBeInstanceOf(LockLostError);

    await admin.replicaof('NO', 'ONE');
    expect((await waiter).isValid()).toBe(true);
  });

  test('waits for a free connection slot', async ({ lock, redis }) => {
    const { admin } = redis.server;
    await admin.config('SET', 'maxclients', 1);
    const waiter = lock.lock();
    await until(async () => !(await admin.info('stats')).includes('rejected_connections:0'));
    await admin.config('SET', 'maxclients', 100);
    expect((await waiter).isValid()).toBe(true);
  });

  if (!type.pushesLoss) return;

  test('skips 50 dead waiters at once, although someone subscribes to every channel', async ({
    connectByProxy,
    proxy,
    rival,
    redis,
    name,
    onTestFinished,
  }) => {
    const { admin } = redis.server;
    const eavesdropper = admin.duplicate();
    onTestFinished(() => eavesdropper.disconnect());
    eavesdropper.on('error', () => {});
    await eavesdropper.psubscribe('*');

    const first = await rival.lock();
    const doomed = type.open(connectByProxy({ watchdogTimeout: LONG }), name);
    // Only a client that knows itself to be subscribed can be missed.
    const subscribed = watch(proxy.onNext((command) => command.some((word) => word.includes('"listening":true'))));
    await until(async () => !(await doomed.tryLock()) && subscribed.settled);
    inParallel(50, () => failureOf(doomed.lock()));
    await caughtUp(doomed);
    const links = proxy.links();
    proxy.refuse();
    await Promise.all(links.map((link) => link.closed));
    await until(async () => (await admin.pubsub('CHANNELS')).length <= 1);

    await first.release();
    expect(await rival.tryLock()).toBe(true);
  });
});

// The busy script takes a whole core, so all types share one, and it runs alone.
test('rides out a script that keeps Redis busy', async ({ connect, redis, name, onTestFinished }) => {
  const { admin } = redis.server;
  const [client, hasty, newcomer] = [connect(), connect({ commandTimeout: 300 }), connect()];
  const holds = await withEveryLockType(name, (type, name) => type.open(client, name).lock());
  await reconnected(hasty.getLock(name));
  const culprit = admin.duplicate();
  onTestFinished(() => culprit.disconnect());
  culprit.on('error', () => {});
  await admin.config('SET', 'lua-time-limit', 10);
  const killed = failureOf(culprit.eval('while true do end', 0));
  await until(() =>
    admin.exists(name).then(
      () => false,
      (error) => error.message.startsWith('BUSY'),
    ),
  );

  const released = Promise.all(holds.map((hold) => hold.release()));
  const waiters = withEveryLockType(name, (type, name) => type.openRival(newcomer, name).lock());
  for (const failure of await withEveryLockType(name, (type, name) => failureOf(type.open(hasty, name).tryLock()))) {
    expect(failure).toMatchObject({ code: 'CONNECTION', transient: true, message: expect.stringContaining('BUSY') });
  }
  await admin.script('KILL');
  await Promise.all([killed, released]);
  for (const hold of await waiters) expect(hold.isValid()).toBe(true);
});
