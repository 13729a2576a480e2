import { NotHeldError, TimeUnit } from 'redis-baton';
import { expect } from 'vitest';
import { failureOf, sleep, until } from '../waiting.js';

export const HOUR = 3_600_000;
// Short enough to outlast in a test, long enough for a renewal on a busy machine.
export const WATCHDOG = 1500;

export async function expectTimeToLive(lock, lease) {
  const left = await lock.remainTimeToLive();
  expect(left).toBeGreaterThan(lease - 5000);
  expect(left).toBeLessThan(lease + 1000);
}

export function leases(test, type, clientTest) {
  clientTest('takes a lease in every form of call', async ({ lock }) => {
    expect(await lock.remainTimeToLive()).toBe(-2);
    for (const acquire of [
      () => lock.lock(HOUR),
      () => lock.lock(HOUR - 0.5),
      () => lock.lock(1, TimeUnit.HOURS),
      () => lock.lock({ lease: HOUR }),
      () => lock.tryLock(0, HOUR),
      () => lock.tryLock(1, 60, TimeUnit.MINUTES),
      () => lock.tryLock({ lease: HOUR }),
    ]) {
      await acquire();
      await expectTimeToLive(lock, HOUR);
      await lock.unlock();
    }
    await lock.withLock(() => expectTimeToLive(lock, HOUR), { lease: HOUR });
    expect(await lock.remainTimeToLive()).toBe(-2);
  });

  clientTest('has a 30 s lease by default', async ({ lock }) => {
    await lock.lock();
    await expectTimeToLive(lock, 30_000);
  });

  test('gives a waiter its whole lease, though that is longer than the watchdog', async ({ lock, rival }) => {
    const hold = await rival.lock();
    const waiter = lock.lock(HOUR);
    await lock.isLocked();
    await hold.release();
    await waiter;
    await expectTimeToLive(lock, HOUR);
  });

  test('renews a hold whose lease is omitted, 0 or -1', async ({ connect, other, name }) => {
    const client = connect({ watchdogTimeout: WATCHDOG });
    await Promise.all(
      [undefined, 0, -1].map(async (lease) => {
        const lock = type.open(client, `${name}/${lease}`);
        const hold = await lock.lock(lease);
        expect(await type.openRival(other, `${name}/${lease}`).tryLock(WATCHDOG * 1.5)).toBe(false);
        expect([hold.isValid(), hold.signal.aborted]).toEqual([true, false]);
        expect(await lock.remainTimeToLive()).toBeLessThan(WATCHDOG * 1.5);
        await lock.unlock();
      }),
    );
  });

  test('lets a waiter in when a fixed lease ends, and not before', async ({ connect, rival, name }) => {
    const lock = type.open(connect({ watchdogTimeout: 300 }), name);
    const start = performance.now();
    await lock.lock(500);
    expect(await rival.tryLock(10_000)).toBe(true);
    expect(performance.now() - start).toBeGreaterThan(495);
  });

  test("starts a waiter's lease at the grant, not at the request", async ({ lock, rival }) => {
    const hold = await rival.lock();
    const waiter = lock.lock(900);
    await sleep(1000);
    await hold.release();
    expect((await waiter).isValid()).toBe(true);
  });

  test('extend lengthens a lease and never shortens it', async ({ lock }) => {
    const hold = await lock.lock(10_000);
    await lock.extend(60_000);
    await expectTimeToLive(lock, 60_000);
    await hold.extend(HOUR);
    await expectTimeToLive(lock, HOUR);
    await hold.extend(100);
    await expectTimeToLive(lock, HOUR);
  });

  clientTest('extend takes a unit, on the lock and on the hold', async ({ lock }) => {
    const hold = await lock.lock(10_000);
    await lock.extend(30, TimeUnit.SECONDS);
    await expectTimeToLive(lock, 30_000);
    await hold.extend(90, TimeUnit.SECONDS);
    await expectTimeToLive(lock, 90_000);
  });

  test('an extended hold outlives its first lease', async ({ lock, rival }) => {
    const hold = await lock.lock(900);
    const { signal } = hold;
    await hold.extend(20_000);
    expect(await rival.tryLock(1100)).toBe(false);
    expect([hold.isValid(), signal.aborted]).toEqual([true, false]);
  });

  test('renewal does not cut an extension short', async ({ connect, name }) => {
    const lock = type.open(connect({ watchdogTimeout: WATCHDOG }), name);
    await lock.lock();
    await lock.extend(HOUR);
    await sleep(WATCHDOG / 2);
    await expectTimeToLive(lock, HOUR);
  });

  test('extend needs a hold', async ({ lock }) => {
    await expect(lock.extend(1000)).rejects.toThrow(NotHeldError);
    const hold = await lock.lock();
    await hold.release();
    expect(await failureOf(hold.extend(1000))).toBeInstanceOf(NotHeldError);
    expect(await lock.isLocked()).toBe(false);
  });

  test('a lease that ends with nobody waiting frees the lock', async ({ lock }) => {
    await lock.lock(300);
    await until(async () => !(await lock.isLocked()));
    expect(await lock.remainTimeToLive()).toBe(-2);
  });
}
