// Rule 3: unlock() and extend() mean the caller's own hold, and nobody else's.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LockLostError, NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { lockTypes } from '../support/lock-types.js';
import { criticalSection } from '../support/observers.js';
import { abortOf, failureOf, gate, inParallel, until } from '../support/waiting.js';
import {
  elsewhere,
  entersAtOnce,
  exclusiveTypes,
  forEachType,
  guarded,
  holdingForms,
  occupy,
  testOnLock,
} from './support.js';

const test = testOnLock();

/** Each is the `try` block of a caller that does not get the lock. */
const mishaps = {
  'the code before lock() throws': () => JSON.parse('{'),
  'tryLock is false': (lock) => lock.tryLock(),
  'lock() times out': (lock) => lock.lock({ wait: 5 }),
  'lock() is aborted': (lock) => lock.lock({ signal: AbortSignal.timeout(5) }),
  'lock() was aborted beforehand': (lock) => lock.lock({ signal: AbortSignal.abort() }),
  "a helper's tryLock is false": async (lock) => {
    if (!(await lock.tryLock(5, 60_000))) throw new Error('Busy.');
  },
  'lock() loses a race': (lock) => Promise.race([lock.lock(), nextTurn()]),
  'a tryLock under Promise.all is false': (lock) => Promise.all([lock.tryLock(), nextTurn()]),
};

async function careless(lock, attempt) {
  try {
    await attempt(lock);
  } finally {
    await lock.unlock();
  }
}

async function expectNotHeld(promise) {
  const error = await failureOf(promise);
  expect(error).toBeInstanceOf(NotHeldError);
  expect(error.message).toContain('hold.release()');
}

describe("unlock frees nobody else's hold", () => {
  forEachType(exclusiveTypes, test, (test) => {
    for (const [title, attempt] of Object.entries(mishaps)) {
      test(`in finally, when ${title}`, async ({ lock, rival }) => {
        const { hold } = await occupy(lock);
        await expectNotHeld(careless(lock, attempt));
        expect([lock.isHeld(), hold.isValid(), await rival.tryLock()]).toEqual([false, true, false]);
      });
    }
  });

  forEachType(lockTypes, test, (test) => {
    test('when it is called a second time', async ({ lock }) => {
      await lock.lock();
      await lock.unlock();
      const { hold, leave } = await occupy(lock);
      await expectNotHeld(lock.unlock());
      expect(hold.isValid()).toBe(true);
      await leave();
    });

    test('nor does extend lengthen it', async ({ lock }) => {
      await occupy(lock);
      await expectNotHeld(lock.extend(600_000));
      expect(await lock.remainTimeToLive()).toBeLessThanOrEqual(30_000);
    });

    for (const [form, holding] of holdingForms) {
      test(`in a job that the holder by ${form} does not await`, async ({ lock, rival }) => {
        await holding(lock, async () => {
          const failures = [];
          const job = async (delay) => {
            if (delay) await delay;
            failures.push(await failureOf(lock.unlock()));
          };
          job();
          job(nextTurn());
          await until(() => failures.length === 2);
          expect(failures).toEqual([expect.any(NotHeldError), expect.any(NotHeldError)]);
          expect(await rival.tryLock()).toBe(false);
        });
      });

      test(`in a nested function whose own attempt failed, inside ${form}`, async ({ lock, rival }) => {
        await holding(lock, async () => {
          await expectNotHeld(careless(lock, mishaps['lock() was aborted beforehand']));
          expect([lock.isHeld(), await rival.tryLock()]).toEqual([true, false]);
        });
      });

      test(`in a nested function that has unlocked already, inside ${form}`, async ({ lock, rival }) => {
        await holding(lock, async () => {
          async function unlockTwice() {
            await lock.lock();
            await lock.unlock();
            await lock.unlock();
          }
          await expectNotHeld(unlockTwice());
          expect([lock.isHeld(), await rival.tryLock()]).toEqual([true, false]);
        });
      });
    }
  });

  describe.concurrent('on a plain lock', () => {
    test('at the end of a chain whose lock() timed out', async ({ lock }) => {
      const { hold } = await occupy(lock);
      const chain = lock.lock({ wait: 5 }).then(nextTurn);
      await expectNotHeld(chain.finally(() => lock.unlock()));
      expect(hold.isValid()).toBe(true);
    });

    for (const [whose, acquire] of Object.entries({
      'its own': (lock) => lock.lock(200),
      "its helper's": async (lock) => await lock.lock(200),
    })) {
      test(`after ${whose} lapsed`, async ({ lock }) => {
        await acquire(lock);
        const { hold } = await occupy(lock);
        expect(await failureOf(lock.unlock())).toBeInstanceOf(LockLostError);
        expect(await failureOf(lock.unlock())).toBeOneOf([expect.any(NotHeldError), expect.any(LockLostError)]);
        expect(hold.isValid()).toBe(true);
      });
    }

    test('after withLock has ended', async ({ lock }) => {
      await lock.withLock(() => {});
      const hold = await elsewhere(() => lock.lock());
      await expectNotHeld(lock.unlock());
      expect(hold.isValid()).toBe(true);
    });

    test('while withLock runs', async ({ client, lock }) => {
      await lock.withLock(async (hold) => {
        await expectNotHeld(client.detached(() => lock.unlock()));
        await expectNotHeld(elsewhere(() => lock.unlock()));
        expect(hold.isValid()).toBe(true);
      });
    });

    test('in a sibling that was refused', async ({ lock }) => {
      const outer = await lock.lock();
      const refused = gate();
      const job = async () => {
        try {
          if (await lock.tryLock()) await refused.opened;
        } finally {
          await lock.unlock().catch(refused.open);
        }
      };
      await Promise.all([job(), job()]);
      expect(await refused.opened).toBeInstanceOf(NotHeldError);
      expect(outer.isValid()).toBe(true);
    });

    test("in a follower's shutdown listener", async ({ lock, rival }) => {
      const { hold } = await occupy(rival);
      expect(await elsewhere(() => lock.tryLock())).toBe(false);
      await expectNotHeld(elsewhere(() => lock.unlock()));
      expect(hold.isValid()).toBe(true);
    });
  });
});

describe("unlock gives up the caller's own hold", () => {
  forEachType(lockTypes, test, (test) => {
    test('the innermost first, through any object', async ({ lock, open, rival }) => {
      const holds = [await lock.lock(), await lock.lock()];
      await open().unlock();
      expect(holds.map((hold) => hold.isValid())).toEqual([true, false]);
      await open().unlock();
      expect(await entersAtOnce(rival)).toBe(true);
    });

    test('in a helper that the holder awaits, where extend works too', async ({ lock, open, rival }) => {
      async function finish() {
        await nextTurn();
        await open().extend(600_000);
        expect(await lock.remainTimeToLive()).toBeGreaterThan(300_000);
        if (open().isHeld()) await open().unlock();
      }
      await lock.lock();
      await finish();
      expect([lock.isHeld(), await entersAtOnce(rival)]).toEqual([false, true]);
    });

    test('at the end of a chain of then', async ({ lock, rival }) => {
      const chain = lock.lock().then(nextTurn);
      expect(await chain.then(() => entersAtOnce(lock)).finally(() => lock.unlock())).toBe(true);
      expect(await entersAtOnce(rival)).toBe(true);
    });
  });

  test.concurrent('each of several readers that share an object', async ({ client, name }) => {
    const read = client.getReadWriteLock(name).readLock();
    const readers = [await occupy(read), await occupy(read), await occupy(read)];
    await readers[1].leave();
    expect(readers.map(({ hold }) => hold.isValid())).toEqual([true, false, true]);
  });

  test.concurrent('a lost multi-lock lets its other members lapse without it', async ({ connect, other, name }) => {
    const hold = await connect({ watchdogTimeout: 900 }).getMultiLock(`${name}a`, `${name}b`).lock();
    await other.getLock(`${name}a`).forceUnlock();
    await abortOf(hold.signal);
    await until(async () => !(await other.getLock(`${name}b`).isLocked()));
  });
});

describe('a callback may unlock', () => {
  forEachType(lockTypes, test, (test) => {
    test('an object of one attempt, whose function has ended', async ({ lock, open, rival }) => {
      await elsewhere(() => lock.lock());
      expect([open().isHeld(), lock.isHeld()]).toEqual([false, true]);
      await expectNotHeld(open().unlock());
      await lock.extend(600_000);
      await lock.unlock();
      expect([lock.isHeld(), await entersAtOnce(rival)]).toEqual([false, true]);
    });

    test('but not while that function runs', async ({ lock }) => {
      const { hold } = await occupy(lock);
      expect(lock.isHeld()).toBe(false);
      await expectNotHeld(lock.unlock());
      expect(hold.isValid()).toBe(true);
    });

    test('and not an object of two attempts, which needs hold.release', async ({ lock, rival }) => {
      await elsewhere(() => entersAtOnce(lock));
      const hold = await elsewhere(() => lock.lock());
      await expectNotHeld(lock.unlock());
      await hold.release();
      expect(await entersAtOnce(rival)).toBe(true);
    });
  });
});

for (const [scope, open] of Object.entries({
  client: (connect, name) => connect({ reentrant: false }).getLock(name),
  lock: (connect, name) => connect().getLock(name, { reentrant: false }),
  'fair lock': (connect, name) => connect().getFairLock(name, { reentrant: false }),
})) {
  describe.concurrent(`with reentrant: false on the ${scope}`, () => {
    test('the holder does not enter again, and still unlocks', async ({ connect, name }) => {
      const lock = open(connect, name);
      expect(await lock.withLock(() => entersAtOnce(lock))).toBe(false);
      await lock.lock();
      expect([await entersAtOnce(lock), lock.isHeld()]).toEqual([false, true]);
      await lock.unlock();
      expect(await lock.isLocked()).toBe(false);
    });

    test('tasks share one object', async ({ connect, name }) => {
      const lock = open(connect, name);
      const section = criticalSection();
      await inParallel(10, () => guarded(lock, () => section.pass()));
      expect(section).toMatchObject({ passes: 10, mostInside: 1 });
    });

    test("unlock frees nobody else's hold", async ({ connect, name }) => {
      const lock = open(connect, name);
      const { hold } = await occupy(lock);
      await expectNotHeld(careless(lock, mishaps['the code before lock() throws']));
      expect(hold.isValid()).toBe(true);
    });
  });
}
