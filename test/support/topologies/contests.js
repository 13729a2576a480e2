// One fault is slow to stage, so each is put to all the lock types at once.
import { LockLostError } from 'redis-baton';
import { expect } from 'vitest';
import { lockTypes } from '../lock-types.js';
import { abortOf, until, watch } from '../waiting.js';

export const LONG = 600_000;
export const WAIT = 25_000;

/** Runs `step` on all `items` side by side. A failure names its lock type, and leaves no step running. */
export async function each(items, step) {
  const results = await Promise.allSettled(items.map(async (item) => step(item)));
  const failed = results.findIndex(({ status }) => status === 'rejected');
  if (failed >= 0)
    throw new Error(`${items[failed].title}: ${results[failed].reason}`, { cause: results[failed].reason });
  return results.map(({ value }) => value);
}

/** For each lock type: a `lock` of `client`, a `rival` of `other` that it excludes, and its twin there, `outsider`. */
export function contests(client, other, name) {
  return lockTypes.map((type, index) => ({
    title: type.title,
    type,
    lock: type.open(client, `${name}/${index}`),
    rival: type.openRival(other, `${name}/${index}`),
    outsider: type.open(other, `${name}/${index}`),
  }));
}

/**
 * Takes each `lock` and queues its `rival`. Adds `hold`, and `waiter`: a watch on the rival's
 * hold and on whether the first hold was still valid when the rival entered.
 */
export function holdAndQueue(all, lease) {
  return each(all, async (contest) => {
    const hold = await contest.lock.lock({ lease, wait: WAIT });
    const { signal } = hold;
    const entered = contest.rival.lock().then((next) => ({ next, overlapped: hold.isValid(), told: signal.aborted }));
    const waiter = watch(entered);
    await contest.rival.isLocked();
    return { ...contest, hold, waiter };
  });
}

/** Resolves once both sides get answers again. A bounded call may give up while its client looks for a new primary. */
export function untilReconnected(all) {
  const answers = (lock) =>
    lock.isLocked().then(
      () => true,
      () => false,
    );
  return each(all, ({ lock, rival }) => until(async () => (await answers(lock)) && answers(rival), WAIT));
}

/** Expects of each result of `holdAndQueue` that Redis still knows the hold, and passes it on when released. */
export function expectKeptThenPassed(queued) {
  return each(queued, async ({ hold, waiter, outsider }) => {
    await hold.extend(LONG);
    expect(await outsider.isLocked()).toBe(true);
    expect({ valid: hold.isValid(), waiterSettled: waiter.settled }).toEqual({ valid: true, waiterSettled: false });
    await hold.release();
    await (await waiter.done).next.release();
  });
}

/** Expects that the two sides exclude each other, whichever comes first. */
export function expectBothCanLock(all) {
  return each(all, async ({ lock, rival }) => {
    for (const [first, second] of [
      [lock, rival],
      [rival, lock],
    ]) {
      const hold = await first.lock({ wait: WAIT });
      expect(await second.tryLock()).toBe(false);
      await hold.release();
    }
  });
}

/** Expects that messages reach each `lock`: nothing else could end a hold that is fixed and outlasts the test. */
export function expectMessagesArrive(all) {
  return each(all, async ({ type, lock, outsider }) => {
    if (!type.pushesLoss) return;
    const hold = await lock.lock({ lease: LONG, wait: WAIT });
    expect(await outsider.forceUnlock()).toBe(true);
    expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
  });
}

/** Puts every lock type through each thing that it asks of Redis. */
export async function expectLocksWork(client, other, name) {
  const all = contests(client, other, name);
  await expectBothCanLock(all);
  const queued = await holdAndQueue(all);
  await each(queued, async ({ lock }) => expect(await lock.remainTimeToLive()).toBeGreaterThan(0));
  await expectKeptThenPassed(queued);
  await expectMessagesArrive(all);
}
