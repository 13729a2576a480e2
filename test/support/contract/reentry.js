import { expect } from 'vitest';
import { expectTimeToLive, HOUR, WATCHDOG } from './leases.js';

export function reentry(test, type, clientTest) {
  if (type.namedOwner) return;

  test('counts re-entries and is free only after the last unlock', async ({ lock, rival }) => {
    expect(lock.getHoldCount()).toBe(0);
    const outer = await lock.lock();
    expect(lock.getHoldCount()).toBe(1);
    expect(await lock.tryLock()).toBe(true);
    expect(lock.getHoldCount()).toBe(2);

    await lock.unlock();
    expect(lock.getHoldCount()).toBe(1);
    expect(lock.currentHold()).toBe(outer);
    expect(await rival.tryLock()).toBe(false);

    await lock.unlock();
    expect(lock.getHoldCount()).toBe(0);
    expect(await rival.tryLock()).toBe(true);
  });

  clientTest('stays locked when the outer hold is released before the inner', async ({ lock, rival }) => {
    const outer = await lock.lock();
    const inner = await lock.lock();
    await outer.release();
    expect(inner.isValid()).toBe(true);
    expect(await rival.tryLock()).toBe(false);
    await inner.release();
    expect(await rival.tryLock()).toBe(true);
  });

  clientTest('withLock re-enters through any object of the name', async ({ client, lock, rival, name }) => {
    await lock.withLock(async () => {
      expect(await type.open(client, name).withLock(() => lock.getHoldCount(), { wait: 0 })).toBe(2);
      expect(await rival.tryLock()).toBe(false);
    });
    expect(await rival.tryLock()).toBe(true);
  });

  clientTest('keeps renewing the outer hold after a short re-entry', async ({ connect, rival, name }) => {
    const lock = type.open(connect({ watchdogTimeout: WATCHDOG }), name);
    const outer = await lock.lock();
    await lock.lock(500);
    await lock.unlock();
    expect(await rival.tryLock(WATCHDOG * 1.5)).toBe(false);
    expect(outer.isValid()).toBe(true);
  });

  clientTest('renews a fixed hold only while a renewed re-entry is open', async ({ connect, rival, name }) => {
    const lock = type.open(connect({ watchdogTimeout: WATCHDOG }), name);
    await lock.lock(WATCHDOG);
    const inner = await lock.lock();
    expect(await rival.tryLock(WATCHDOG * 1.2)).toBe(false);
    await inner.release();
    expect(await rival.tryLock(10_000)).toBe(true);
  });

  test('re-entry lengthens a lease and never shortens it', async ({ lock }) => {
    await lock.lock(60_000);
    await lock.lock(10_000);
    await expectTimeToLive(lock, 60_000);
    await lock.unlock();
    await expectTimeToLive(lock, 60_000);
    await lock.lock(HOUR);
    await expectTimeToLive(lock, HOUR);
  });
}
