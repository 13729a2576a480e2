import { LockLostError, LockTimeoutError } from 'redis-baton';
import { expect } from 'vitest';
import { canTake } from '../observers.js';
import { abortOf, failureOf } from '../waiting.js';

export function scopes(test, _type, clientTest) {
  test('withLock holds the lock for the callback and gives its result', async ({ lock, rival }) => {
    const result = await lock.withLock(async (hold) => {
      expect(await rival.tryLock()).toBe(false);
      expect([lock.isHeld(), hold.isValid(), hold.signal.aborted]).toEqual([true, true, false]);
      expect(lock.currentHold()).toBe(hold);
      return 'shipped';
    });
    expect(result).toBe('shipped');
    expect(lock.isHeld()).toBe(false);
    expect(await canTake(rival)).toBe(true);
    expect(await lock.withLock(() => 'not a promise')).toBe('not a promise');
  });

  clientTest('withLock releases when the callback throws or rejects', async ({ lock, rival }) => {
    const error = new Error('out of stock');
    const throwing = () => {
      throw error;
    };
    for (const callback of [throwing, () => Promise.reject(error)]) {
      expect(await failureOf(lock.withLock(callback))).toBe(error);
      expect(await canTake(rival)).toBe(true);
    }
  });

  clientTest('withLock does not run the callback without the lock', async ({ lock, rival }) => {
    await rival.lock();
    const calls = [];
    await expect(lock.withLock((hold) => calls.push(hold), { wait: 30 })).rejects.toThrow(LockTimeoutError);
    expect(calls).toEqual([]);
  });

  clientTest('withLock rejects when the hold was lost meanwhile', async ({ lock }) => {
    await expect(lock.withLock(({ signal }) => abortOf(signal), { lease: 300 })).rejects.toThrow(LockLostError);
  });

  clientTest("withLock prefers the callback's error to the loss", async ({ lock }) => {
    const error = new Error('interrupted');
    const work = async ({ signal }) => {
      await abortOf(signal);
      throw error;
    };
    expect(await failureOf(lock.withLock(work, { lease: 300 }))).toBe(error);
  });

  clientTest('await using releases at the end of the block', async ({ lock, rival }) => {
    {
      await using hold = await lock.lock();
      expect(await rival.tryLock()).toBe(false);
      expect(hold.isValid()).toBe(true);
    }
    expect(await rival.tryLock()).toBe(true);
  });

  clientTest('await using releases when the block throws', async ({ lock, rival }) => {
    const error = new Error('out of stock');
    const work = async () => {
      await using _hold = await lock.lock();
      throw error;
    };
    expect(await failureOf(work())).toBe(error);
    expect(await rival.tryLock()).toBe(true);
  });
}
