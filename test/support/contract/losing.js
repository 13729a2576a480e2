import { BatonError, LockLostError } from 'redis-baton';
import { expect } from 'vitest';
import { abortOf, failureOf } from '../waiting.js';

export function losing(test, type, clientTest) {
  test('a lapsing hold is told before a rival is granted', async ({ lock, rival, name }) => {
    const hold = await lock.lock(300);
    const { signal } = hold;
    await rival.lock();

    expect(signal.aborted).toBe(true);
    expect(signal.reason).toBeInstanceOf(LockLostError);
    expect(signal.reason).toBeInstanceOf(BatonError);
    expect(signal.reason).toMatchObject({ code: 'LOCK_LOST', lockName: expect.stringContaining(name) });
    expect([hold.isValid(), lock.isHeld(), lock.getHoldCount()]).toEqual([false, false, 0]);
  });

  clientTest('a signal first read after the loss has aborted', async ({ lock, rival }) => {
    const hold = await lock.lock(300);
    await rival.lock();
    expect(hold.signal.reason).toBeInstanceOf(LockLostError);
  });

  test("a late unlock rejects and leaves the next holder's lock alone", async ({ lock, rival }) => {
    await lock.lock(300);
    const next = await rival.lock();
    await expect(lock.unlock()).rejects.toThrow(LockLostError);
    expect(await rival.isLocked()).toBe(true);
    expect(next.isValid()).toBe(true);
  });

  clientTest('only the first release of a lost hold rejects', async ({ lock }) => {
    const hold = await lock.lock(300);
    await abortOf(hold.signal);
    await expect(hold.release()).rejects.toThrow(LockLostError);
    await expect(hold.release()).resolves.toBeUndefined();
  });

  clientTest('a lapsed hold cannot be extended, but the lock can be taken anew', async ({ lock }) => {
    const lapsed = await lock.lock(300);
    await abortOf(lapsed.signal);
    expect(await failureOf(lapsed.extend(20_000))).toBeInstanceOf(LockLostError);

    const fresh = await lock.lock({ wait: 5000 });
    expect([fresh.isValid(), lapsed.isValid(), lock.getHoldCount()]).toEqual([true, false, 1]);
  });

  test('forceUnlock says whether there was a holder', async ({ lock, rival, other, name }) => {
    const outsider = type.open(other, name);
    expect(await outsider.forceUnlock()).toBe(false);
    await lock.lock();
    await lock.lock();
    expect(await outsider.forceUnlock()).toBe(true);
    expect(await outsider.isLocked()).toBe(false);
    expect(await rival.tryLock()).toBe(true);
  });

  test('forceUnlock passes the lock to a waiter', async ({ lock, rival, other, name }) => {
    await lock.lock();
    const waiter = rival.tryLock(10_000);
    await rival.isLocked();
    await type.open(other, name).forceUnlock();
    expect(await waiter).toBe(true);
    await expect(lock.unlock()).rejects.toThrow(LockLostError);
    expect(await rival.isLocked()).toBe(true);
  });

  if (!type.pushesLoss) return;

  // The lease is fixed and outlasts the test, so only a message can end these holds.
  test('a forced-out holder is told at once, at every level', async ({ lock, other, name }) => {
    const holds = [await lock.lock(600_000), await lock.lock(600_000)];
    await type.open(other, name).forceUnlock();
    for (const hold of holds) {
      expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
      expect(hold.isValid()).toBe(false);
    }
    expect(lock.isHeld()).toBe(false);
  });

  test('a holder that forces its own lock is told too', async ({ lock }) => {
    const hold = await lock.lock(600_000);
    expect(await lock.forceUnlock()).toBe(true);
    expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
  });
}
