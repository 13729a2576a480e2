// Rule 4: no silent hang. The waits here are real, so all of these tests run side by side.
import { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import Bluebird from 'bluebird';
import { ClientClosedError, DeadlockError, LockTimeoutError } from 'redis-baton';
import { describe, expect, vi } from 'vitest';
import { LEASE, LONG } from '../support/faults.js';
import { lockTypes } from '../support/lock-types.js';
import { criticalSection, recordEvents } from '../support/observers.js';
import { failureOf, gate, sleep, until, watch } from '../support/waiting.js';
import { newQueue, queues } from './queues.js';
import {
  downlevel,
  elsewhere,
  entersAtOnce,
  exclusiveTypes,
  forEachType,
  holdingForms,
  occupy,
  testOnLock,
} from './support.js';

vi.setConfig({ maxConcurrency: 200 });
const test = testOnLock();

/** Past the later of the two warnings. */
const PAST_WARNINGS = 5500;

/** Each awaits `call()` in a way that leaves no proof, or may leave none. */
const hiddenAwaits = {
  'a hand-written resolver': (call) => new Promise((resolve) => call().then(() => resolve(), resolve)),
  'a promise with two subscribers': (call) => watch(call()).done,
  'a function compiled for ES2016': downlevel(function* (call) {
    yield call();
  }),
  'a timer': (call) => new Promise((resolve) => setTimeout(() => call().then(() => resolve(), resolve))),
  'a Writable': (call) =>
    pipeline(Readable.from(['a']), new Writable({ write: (_, __, done) => call().then(() => done(), done) })),
  Bluebird: (call) => Bluebird.map([1], call),
  ...Object.fromEntries(queues.map((library) => [library, (call) => newQueue(library)(call)])),
};
const withoutProof = hiddenAwaits['a hand-written resolver'];

function expectBothWaysOut(message) {
  expect(message).toContain('hold.run');
  expect(message).toContain('client.detached');
}

async function detachedBehindSilentHolder(client, name) {
  const lock = client.getLock(name);
  let job;
  await lock.withLock(async () => {
    job = client.detached(() => lock.withLock(() => 'my turn'));
    await sleep(PAST_WARNINGS);
  });
  return job;
}

describe.concurrent('no silent hang', () => {
  for (const [form, holding] of holdingForms) {
    describe(`a caller that provably waits for itself, inside ${form}, is told at once`, () => {
      // With this client no DeadlockError can come from the holder's silence.
      const patient = { watchdogTimeout: LONG };

      for (const [title, open] of Object.entries({
        'a reader that asks to write': (connect, name) => {
          const both = connect(patient).getReadWriteLock(name);
          return [both.readLock(), both.writeLock()];
        },
        'on a non-reentrant lock': (connect, name) => {
          const client = connect(patient);
          return [0, 1].map(() => client.getLock(name, { reentrant: false }));
        },
        'on a non-reentrant client': (connect, name) => {
          const client = connect({ ...patient, reentrant: false });
          return [client.getLock(name), client.getLock(name)];
        },
      })) {
        test(title, async ({ connect, name, warned }) => {
          const [held, wanted] = open(connect, name);
          await holding(held, async () => {
            expect(await wanted.tryLock(LONG)).toBe(false);
            expect(await failureOf(wanted.lock({ wait: LONG }))).toBeInstanceOf(DeadlockError);
            expect(await failureOf(wanted.withLock(() => {}))).toMatchObject({ code: 'DEADLOCK', lockName: name });
          });
          expect([warned(), await entersAtOnce(wanted)]).toEqual([[], true]);
        });
      }

      for (const type of exclusiveTypes) {
        test(`on a ${type.title} of a second client, unless its wait can end`, async ({ connect, name, warned }) => {
          const [held, wanted] = [type.open(connect(patient), name), type.open(connect(patient), name)];
          await holding(held, async () => {
            expect(await failureOf(wanted.lock())).toBeInstanceOf(DeadlockError);
            expect(await failureOf(wanted.lock({ wait: 20 }))).toBeInstanceOf(LockTimeoutError);
            const aborted = await failureOf(wanted.lock({ signal: AbortSignal.timeout(20) }));
            expect(aborted).toMatchObject({ name: 'TimeoutError' });
          });
          expect([warned(), await entersAtOnce(wanted)]).toEqual([[], true]);
        });
      }
    });

    describe(`a request that the holder by ${form} awaits`, () => {
      for (const [title, through] of Object.entries(hiddenAwaits)) {
        test(`through ${title} enters, or is warned of`, async ({ connect, name, warned }) => {
          // A callback that lock()'s holder started is not known as such, and is warned of after a watchdogTimeout.
          const lock = connect({ watchdogTimeout: 4500 }).getLock(name);
          const holder = watch(elsewhere(() => holding(lock, () => through(() => lock.withLock(() => {})))));
          await until(() => holder.settled || warned().length > 0);
          if (holder.settled) await holder.done;
          // Bluebird runs the callbacks of all callers in one batch, in the context of the first.
          else if (form === 'withLock' && title !== 'Bluebird') expectBothWaysOut(warned()[0]);
          else expect(warned()[0]).toContain('hold.run');
        });
      }

      for (const library of queues) {
        test(`through ${library} enters with hold.run, as the warning says`, async ({ lock }) => {
          const entered = await holding(lock, () => {
            const hold = lock.currentHold();
            return newQueue(library)(() => hold.run(() => entersAtOnce(lock)));
          });
          expect(entered).toBe(true);
        });
      }
    });
  }

  describe('a semaphore', () => {
    test('tells a caller that asks for its own last permit', async ({ connect, name }) => {
      const semaphore = connect({ watchdogTimeout: LONG }).getSemaphore(name, 2);
      await semaphore.withPermits(1, async () => {
        expect(await failureOf(semaphore.acquire(2))).toBeInstanceOf(DeadlockError);
        const third = await semaphore.withPermits(1, () => failureOf(semaphore.withPermits(1, () => {})));
        expect(third).toBeInstanceOf(DeadlockError);
      });
      expect(await semaphore.availablePermits()).toBe(2);
    });

    test("lets a caller wait for another's permit", async ({ client, other, name }) => {
      const theirs = await elsewhere(() => other.getSemaphore(name, 2).acquire());
      const semaphore = client.getSemaphore(name, 2);
      const nested = elsewhere(() => semaphore.withPermits(1, () => semaphore.withPermits(1, () => 'both')));
      await until(async () => (await other.inspect(name)).waiters.length === 1);
      await theirs.release();
      expect(await nested).toBe('both');
    });

    test('lets a loop acquire permits for work that it does not await', async ({ client, name }) => {
      const semaphore = client.getSemaphore(name, 2);
      const section = criticalSection();
      const jobs = [];
      for (let index = 0; index < 8; index++) {
        const hold = await semaphore.acquire();
        jobs.push(section.pass(() => until(() => section.mostInside === 2)).finally(() => hold.release()));
      }
      await Promise.all(jobs);
      expect(section).toMatchObject({ passes: 8, mostInside: 2 });
    });
  });

  describe('a caller may outwait its own fixed lease', () => {
    test('on a non-reentrant lock', async ({ client, name }) => {
      const lock = client.getLock(name, { reentrant: false });
      const first = await lock.lock(1000);
      expect([(await lock.lock()).isValid(), first.isValid()]).toEqual([true, false]);
    });

    test('through a second client', async ({ lock, rival }) => {
      const first = await lock.lock(1000);
      expect([(await rival.lock()).isValid(), first.isValid()]).toEqual([true, false]);
    });
  });

  describe('a wait that began inside a hold, without proof', () => {
    forEachType(exclusiveTypes, test, (test, type) => {
      for (const [form, holding] of holdingForms) {
        test(`is warned of once after 2 s, inside ${form}, and gets its turn`, async ({ lock, warned }) => {
          let job;
          await holding(lock, async () => {
            const start = performance.now();
            job = lock.withLock(() => 'my turn');
            await until(() => warned().length > 0);
            expect(performance.now() - start).toBeGreaterThan(1900);
            await sleep(PAST_WARNINGS - 2000);
          });
          expect([await job, warned().length]).toEqual(['my turn', 1]);
          expectBothWaysOut(warned()[0]);
        });

        test(`fails when the holder by ${form} has run no code for a watchdogTimeout`, async ({ connect, name }) => {
          const lock = type.open(connect({ watchdogTimeout: LEASE }), name);
          await holding(lock, async () => {
            const start = performance.now();
            const error = await withoutProof(() => lock.lock());
            expect(error).toBeInstanceOf(DeadlockError);
            expectBothWaysOut(error.message);
            expect(performance.now() - start).toBeGreaterThan(LEASE - 100);
          });
          expect(await entersAtOnce(lock)).toBe(true);
        });
      }
    });

    for (const [form, holding] of holdingForms) {
      test(`goes on while the holder by ${form} keeps working`, async ({ connect, name }) => {
        const lock = connect({ watchdogTimeout: LEASE }).getLock(name);
        const work = async () => {
          for (let step = 0; step < 25; step++) await sleep(LEASE / 10);
        };
        let job;
        await holding(lock, async () => {
          job = watch(lock.withLock(() => 'my turn'));
          await work();
        });
        expect(await job.done).toBe('my turn');
      });
    }

    test('runs its course if it has a limit', async ({ connect, name }) => {
      const lock = connect({ watchdogTimeout: LEASE }).getLock(name);
      await lock.lock();
      expect(await withoutProof(() => lock.lock({ wait: 2.5 * LEASE }))).toBeInstanceOf(LockTimeoutError);
    });

    test('outwaits a fixed lease', async ({ connect, name }) => {
      const lock = connect({ watchdogTimeout: LEASE }).getLock(name);
      await lock.lock(2.5 * LEASE);
      expect(await withoutProof(() => lock.withLock(() => {}))).toBeUndefined();
    });

    test('is not warned of if it is detached', async ({ client, name, warned }) => {
      expect([await detachedBehindSilentHolder(client, name), warned()]).toEqual(['my turn', []]);
    });

    test('does not fail if it is detached', async ({ connect, name }) => {
      expect(await detachedBehindSilentHolder(connect({ watchdogTimeout: LEASE }), name)).toBe('my turn');
    });

    test('is neither warned of nor failed once that hold has ended', async ({
      connect,
      rival,
      other,
      name,
      warned,
    }) => {
      const lock = connect({ watchdogTimeout: LEASE }).getFairLock(name);
      await lock.lock();
      const ahead = elsewhere(() => rival.withLock(() => sleep(PAST_WARNINGS)));
      await until(async () => (await other.inspect(name)).waiters.length === 1);
      const behind = lock.withLock(() => 'my turn');
      await lock.unlock();
      expect([await behind, warned()]).toEqual(['my turn', []]);
      await ahead;
    });
  });

  describe('a hold that keeps a caller of its own client waiting', () => {
    forEachType(lockTypes, test, (test, type) => {
      test('is warned of once after 5 s, if its function has ended', async ({ client, lock, name, warned }) => {
        const forgotten = await elsewhere(() => lock.lock());
        const start = performance.now();
        const waiters = [0, 1].map(() => elsewhere(() => type.openRival(client, name).withLock(() => 'my turn')));
        await until(() => warned().length > 0);
        expect(performance.now() - start).toBeGreaterThan(4900);
        await forgotten.release();
        expect([await Promise.all(waiters), warned().length]).toEqual([['my turn', 'my turn'], 1]);
      });
    });

    for (const [title, take] of Object.entries({
      'its function still runs': async (lock) => (await occupy(lock)).leave,
      'its lease is fixed': async (lock) => {
        const hold = await elsewhere(() => lock.lock(LONG));
        return () => hold.release();
      },
    })) {
      test(`is not warned of if ${title}`, async ({ lock, warned }) => {
        const leave = await take(lock);
        expect([await lock.tryLock(PAST_WARNINGS), warned()]).toEqual([false, []]);
        await leave();
      });
    }

    test('raises stalled after a watchdogTimeout, and the wait goes on', async ({ connect, name }) => {
      const client = connect({ watchdogTimeout: LEASE });
      const stalled = recordEvents(client, 'stalled');
      const lock = client.getLock(name);
      await lock.lock();
      const waiter = elsewhere(() => lock.withLock(() => 'my turn'));
      await until(() => stalled.length > 0);
      expect(stalled).toEqual([{ name, waited: expect.any(Number) }]);
      expect(stalled[0].waited).toBeGreaterThan(LEASE - 50);
      await lock.unlock();
      expect(await waiter).toBe('my turn');
    });

    test('is reported if it is a sibling that never leaves', async ({ connect, name, warned }) => {
      const client = connect({ watchdogTimeout: LEASE });
      const stalled = recordEvents(client, 'stalled');
      const lock = client.getLock(name);
      const started = gate();
      const failure = elsewhere(async () => {
        await lock.lock();
        started.open();
        return await failureOf(Promise.all([lock.lock(), lock.lock()]));
      });
      await started.opened;
      await until(() => stalled.length + warned().length > 0);
      await client.close({ grace: 0 });
      expect(await failure).toBeOneOf([expect.any(ClientClosedError), expect.any(DeadlockError)]);
    });
  });

  test("a wait behind another client's forgotten hold raises nothing", async ({ connect, rival, name, warned }) => {
    const client = connect({ watchdogTimeout: LEASE });
    const stalled = recordEvents(client, 'stalled');
    await elsewhere(() => rival.lock());
    expect([await client.getLock(name).tryLock(PAST_WARNINGS), stalled, warned()]).toEqual([false, [], []]);
  });
});
