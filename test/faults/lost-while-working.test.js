import { ConnectionError, LockLostError } from 'redis-baton';
import { expect } from 'vitest';
import { refuseCrossSlotScripts } from '../support/cross-slot.js';
import { caughtUp, forEachLockType, isScript, LEASE, LONG, reconnected, testWithProxy } from '../support/faults.js';
import { recordEvents } from '../support/observers.js';
import { abortOf, failureOf, inParallel, until } from '../support/waiting.js';

const test = testWithProxy();

forEachLockType('lost-while-working', test, (test, type) => {
  const mishaps = {
    'whose reply is lost': (link) => link.cutAtReply(),
    'that is dropped with its connection': (link) => link.cut(),
    'that vanishes into a half-open connection': (link) => link.swallow(),
  };
  for (const [title, mishap] of Object.entries(mishaps)) {
    test(`survives a renewal ${title}`, async ({ connectByProxy, proxy, rival, name }) => {
      // As with the defaults, the lease is what runs out first if nothing but the command timeout is watching.
      const lease = 1.5 * LEASE;
      const hold = await type.open(connectByProxy({ watchdogTimeout: lease, commandTimeout: lease }), name).lock();
      await proxy.onNext(isScript, mishap);
      expect(await rival.tryLock(lease)).toBe(false);
      expect(hold.isValid()).toBe(true);
      await hold.release();
    });
  }

  test('renews a new hold after an outage cost the last', async ({ lock, rival, proxy }) => {
    const lost = await lock.lock();
    proxy.refuse();
    expect(await abortOf(lost.signal)).toBeInstanceOf(LockLostError);
    proxy.heal();

    const fresh = await lock.lock();
    expect(await rival.tryLock(1.5 * LEASE)).toBe(false);
    expect([lost.isValid(), fresh.isValid()]).toEqual([false, true]);
  });

  for (const outage of ['swallow', 'pause', 'refuse']) {
    test(`tells a cut-off holder why before a rival enters: ${outage}`, async ({ lock, rival, proxy }) => {
      const { signal } = await lock.lock();
      proxy[outage]();
      const next = await rival.lock();
      expect(signal.reason).toBeInstanceOf(LockLostError);
      expect(signal.reason.cause).toBeInstanceOf(ConnectionError);

      proxy.heal();
      await reconnected(lock);
      await expect(lock.unlock()).rejects.toThrow(LockLostError);
      await next.release();
    });
  }

  test('counts a lease from the request, however slow the reply', async ({ connectByProxy, proxy, rival, name }) => {
    const lock = type.open(connectByProxy({ commandTimeout: 10_000 }), name);
    await caughtUp(lock);
    proxy.delay(300);
    const { signal } = await lock.lock(2 * LEASE);
    await rival.lock();
    expect(signal.aborted).toBe(true);
  });

  test('never hands over a reply that outlasted its lease', async ({ connectByProxy, proxy, other, rival, name }) => {
    const lock = type.open(connectByProxy({ commandTimeout: 10_000 }), name);
    await caughtUp(lock);
    const slowed = proxy.onNext(isScript, (link) => link.replies.hold());
    const attempt = lock.tryLock(0, LEASE);
    const link = await slowed;
    await until(() => type.open(other, name).isLocked());
    await rival.lock();
    link.replies.deliver();
    expect(await attempt).toBe(false);
  });

  test('never hands over a pushed grant that outlasted its lease', async ({ connectByProxy, proxy, rival, name }) => {
    const lock = type.open(connectByProxy({ commandTimeout: 10_000 }), name);
    const first = await rival.lock();
    const attempt = lock.tryLock(3 * LEASE, LEASE);
    await caughtUp(lock);
    proxy.pause();
    await first.release();
    const second = await rival.lock();
    proxy.heal();
    expect(await attempt).toBe(false);
    await second.release();
  });

  test('does not believe an extension that was not answered', async ({ lock, rival, proxy }) => {
    const hold = await lock.lock(2 * LEASE);
    proxy.swallow();
    expect(await failureOf(hold.extend(LONG))).toMatchObject({ code: expect.stringMatching(/CONNECTION|LOCK_LOST/) });
    await rival.lock();
    expect(hold.isValid()).toBe(false);
  });

  test('holds 50 names behind a proxy that refuses cross-slot scripts', async ({ client, other, proxy, name }) => {
    refuseCrossSlotScripts(proxy);
    const errors = recordEvents(client, 'error');
    const holds = await inParallel(50, (index) => type.open(client, `${name}/${index}`).lock());
    const entered = await inParallel(50, (index) => type.openRival(other, `${name}/${index}`).tryLock(3 * LEASE));
    expect(entered).not.toContain(true);
    await Promise.all(holds.map((hold) => hold.release()));
    expect(errors).toEqual([]);
  });
});
