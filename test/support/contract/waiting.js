import { getEventListeners } from 'node:events';
import { BatonError, LockTimeoutError, TimeUnit } from 'redis-baton';
import { expect } from 'vitest';
import { caughtUp } from '../faults.js';
import { canTake } from '../observers.js';
import { failureOf, sleep, watch } from '../waiting.js';

// Node's timers count whole milliseconds from the start of the loop's turn, so they may fire a little early.
const TIMER_SLACK = 5;
/** What a refusal may take beyond the wait, round trips aside. */
const LAST_TRY = 50;

export function waiting(test, type, clientTest) {
  // The other forms send the same commands as one of these.
  const testOf = (form) => (['lock()', 'tryLock(wait)'].includes(form) ? test : clientTest);

  for (const [form, acquire] of Object.entries({
    'lock()': (lock) => lock.lock(),
    'lock({ wait })': (lock) => lock.lock({ wait: 20_000 }),
    'tryLock(wait)': (lock) => lock.tryLock(20_000),
    'tryLock(Infinity)': (lock) => lock.tryLock(Infinity),
    'tryLock(30, DAYS), beyond the range of a timer,': (lock) => lock.tryLock(30, TimeUnit.DAYS),
  })) {
    testOf(form)(`${form} waits for the holder to leave`, async ({ lock, rival }) => {
      const hold = await rival.lock();
      const waiter = watch(acquire(lock));
      await lock.isLocked();
      await sleep(20);
      expect(waiter.settled).toBe(false);

      await hold.release();
      expect(await waiter.done).toBeTruthy();
      expect(await rival.tryLock()).toBe(false);
    });
  }

  for (const [form, attempt] of Object.entries({
    'tryLock(wait)': (lock) => lock.tryLock(150),
    'tryLock({ wait })': (lock) => lock.tryLock({ wait: 150 }),
    'tryLock(wait, unit)': (lock) => lock.tryLock(0.15, TimeUnit.SECONDS),
    'tryLock(wait, lease, unit)': (lock) => lock.tryLock(150_000, 9_000_000, TimeUnit.MICROSECONDS),
  })) {
    testOf(form)(`${form} is false once the wait is over`, async ({ lock, rival }) => {
      await rival.lock();
      await caughtUp(lock);
      const start = performance.now();
      const waiter = watch(attempt(lock).then((taken) => ({ taken, waited: performance.now() - start })));
      // A busy machine delays this timer and these round trips as it does those of the last try.
      await sleep(150 + LAST_TRY);
      for (let round = 0; round < 3; round++) await caughtUp(lock);
      expect(waiter.settled).toBe(true);
      const { taken, waited } = await waiter.done;
      expect(taken).toBe(false);
      expect(waited).toBeGreaterThan(150 - TIMER_SLACK);
    });
  }

  clientTest('lock({ wait }) rejects with LockTimeoutError', async ({ lock, rival, name }) => {
    await rival.lock();
    for (const wait of [0, 50]) {
      const error = await failureOf(lock.lock({ wait }));
      expect(error).toBeInstanceOf(LockTimeoutError);
      expect(error).toBeInstanceOf(BatonError);
      expect(error).toMatchObject({ code: 'LOCK_TIMEOUT', lockName: expect.stringContaining(name) });
      expect(error.message).toContain(name);
    }
  });

  test('a wait that timed out is not granted later', async ({ lock, rival }) => {
    const hold = await rival.lock();
    expect(await lock.tryLock(50)).toBe(false);
    await lock.isLocked();
    await hold.release();
    expect(await rival.tryLock()).toBe(true);
  });

  test("an aborted wait rejects with the signal's reason and is not granted later", async ({ lock, rival }) => {
    const hold = await rival.lock();
    const controller = new AbortController();
    const { signal } = controller;
    const waits = [lock.lock({ signal }), lock.tryLock({ wait: 20_000, signal }), lock.withLock(() => {}, { signal })];
    await lock.isLocked();

    const reason = new Error('no longer needed');
    controller.abort(reason);
    for (const error of await Promise.all(waits.map(failureOf))) expect(error).toBe(reason);

    await lock.isLocked();
    await hold.release();
    expect(await rival.tryLock()).toBe(true);
  });

  clientTest('a signal that has already aborted takes nothing', async ({ lock }) => {
    const signal = AbortSignal.abort('too late');
    expect(await failureOf(lock.lock({ signal }))).toBe('too late');
    expect(await failureOf(lock.tryLock({ signal }))).toBe('too late');
    expect(await lock.isLocked()).toBe(false);
  });

  test('a grant that races with an abort is passed on', async ({ lock, rival }) => {
    await lock.isLocked();
    const controller = new AbortController();
    const attempt = lock.lock({ signal: controller.signal });
    controller.abort('changed my mind');
    expect(await failureOf(attempt)).toBe('changed my mind');
    await lock.isLocked();
    expect(await rival.tryLock(5000)).toBe(true);
  });

  test('a hand-off that races with a timeout is either held or passed on', async ({ lock, rival }) => {
    for (let delay = 0; delay < 8; delay++) {
      const hold = await rival.lock({ wait: 5000 });
      const released = sleep(delay).then(() => hold.release());
      if (await lock.tryLock(4)) await lock.unlock();
      await released;
    }
    expect(await rival.tryLock(5000)).toBe(true);
  });

  clientTest('the signal has no say once the lock is granted', async ({ lock, rival }) => {
    const controller = new AbortController();
    const hold = await lock.lock({ signal: controller.signal });
    controller.abort();
    expect(await canTake(rival)).toBe(false);
    expect(hold.isValid()).toBe(true);
  });

  // Node never collects an AbortSignal.any() signal that still has a listener.
  clientTest('leaves no listener on the signal', async ({ lock }) => {
    const { signal } = new AbortController();
    await lock.withLock(() => {}, { signal });
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  test('the next waiter is served when the one before it gives up', async ({ client, lock, rival, name }) => {
    const hold = await rival.lock();
    const controller = new AbortController();
    const first = failureOf(lock.lock({ signal: controller.signal }));
    const second = type.open(client, name).tryLock(10_000);
    await lock.isLocked();
    controller.abort();
    await first;
    await hold.release();
    expect(await second).toBe(true);
  });
}
