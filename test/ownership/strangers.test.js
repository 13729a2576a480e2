// Rule 2, second half: a request that the holder does not provably await waits its turn.
import { EventEmitter } from 'node:events';
import { stat } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import Bluebird from 'bluebird';
import { NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { caughtUp } from '../support/faults.js';
import { criticalSection } from '../support/observers.js';
import { failureOf, gate, inParallel, sleep, until } from '../support/waiting.js';
import { newQueue, queues } from './queues.js';
import {
  downlevel,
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

/** Each has `job` called, and does not await it. */
const starts = {
  'a plain call': (job) => job(),
  'a call that first awaits something': async (job) => {
    await nextTurn();
    await job();
  },
  'a callback of then': (job) => nextTurn().then(job),
  'an event listener': (job) => new EventEmitter().on('saved', job).emit('saved'),
  setTimeout: (job) => setTimeout(job),
  setImmediate: (job) => setImmediate(job),
  'process.nextTick': (job) => process.nextTick(job),
  queueMicrotask: (job) => queueMicrotask(job),
  'an I/O callback': (job) => stat('.', job),
  'a function compiled for ES2016': downlevel(function* (job) {
    yield job();
  }),
  Bluebird: (job) => Bluebird.resolve().then(job),
};

/** Holds `lock` while `start` starts a job that wants it too. Resolves to the order in which they worked. */
async function orderOfWork(lock, holding, start) {
  const steps = [];
  let job;
  await holding(lock, async () => {
    start(() => {
      job = holding(lock, () => steps.push('job'));
      return job;
    });
    await until(() => job !== undefined);
    await caughtUp(lock);
    steps.push('holder');
  });
  await job;
  return steps;
}

for (const [form, holding] of holdingForms) {
  describe.concurrent(`inside ${form}`, () => {
    for (const [title, start] of Object.entries(starts)) {
      test(`a job that is started by ${title} waits`, async ({ lock }) => {
        expect(await orderOfWork(lock, holding, start)).toEqual(['holder', 'job']);
      });
    }

    for (const library of queues) {
      test(`another request's job waits, though ${library} starts it when the holder's ends`, async ({ lock }) => {
        const add = newQueue(library);
        let attempt;
        await holding(lock, async () => {
          await add(() =>
            elsewhere(() => {
              attempt = add(() => lock.tryLock());
            }),
          );
          expect(await elsewhere(() => attempt)).toBe(false);
        });
      });
    }

    test('a request that awaits the same promise as the holder waits', async ({ lock }) => {
      const loaded = gate();
      let attempt;
      await holding(lock, async () => {
        attempt = elsewhere(async () => {
          setImmediate(loaded.open);
          await loaded.opened;
          return await lock.tryLock();
        });
        await loaded.opened;
        expect(await attempt).toBe(false);
      });
    });

    test('a detached call is refused though it is awaited, and its caller stays the holder', async ({
      client,
      lock,
    }) => {
      await holding(lock, async () => {
        expect(client.detached(() => lock.isHeld())).toBe(false);
        expect(await client.detached(async () => await lock.tryLock())).toBe(false);
        expect(lock.getHoldCount()).toBe(1);
      });
    });

    test("a reader's job that writes waits, and is no upgrade", async ({ client, name }) => {
      const both = client.getReadWriteLock(name);
      const steps = [];
      let job;
      await holding(both.readLock(), async () => {
        job = both.writeLock().withLock(() => steps.push('job'));
        await until(async () => (await client.inspect(name)).waiters.length === 1);
        steps.push('reader');
      });
      await job;
      expect(steps).toEqual(['reader', 'job']);
    });

    test("a job's await at a condition is refused, and the holder keeps the lock", async ({ lock, rival }) => {
      await holding(lock, async () => {
        let failure;
        (async () => {
          failure = await failureOf(lock.newCondition().await(20_000));
        })();
        await until(() => failure);
        expect(failure).toBeInstanceOf(NotHeldError);
        expect([lock.isHeld(), await rival.tryLock()]).toEqual([true, false]);
      });
    });

    test('a helper that the holder awaits may wait at a condition', async ({ lock, rival }) => {
      const untilReady = async () => await lock.newCondition().await();
      let signaller;
      await holding(lock, async () => {
        signaller = elsewhere(() => rival.withLock(() => rival.newCondition().signal()));
        expect(await untilReady()).toBe(true);
      });
      await signaller;
    });
  });
}

forEachType(exclusiveTypes, test, (test) => {
  for (const [form, holding] of holdingForms) {
    test(`a call inside ${form} that is not awaited waits`, async ({ lock }) => {
      expect(await orderOfWork(lock, holding, starts['a plain call'])).toEqual(['holder', 'job']);
    });
  }

  test('a helper that leaves a fixed lease behind gets it once per period', async ({ lock }) => {
    const tick = async () => await lock.tryLock(0, 60_000);
    const runs = [];
    for (let round = 0; round < 3; round++) runs.push(await tick());
    expect(runs).toEqual([true, false, false]);
  });
});

describe.concurrent('tasks that share one object take turns', () => {
  const COUNT = 12;

  /** Each starts `task` COUNT times, and resolves when all have ended. */
  for (const [title, startAll] of Object.entries({
    'under Promise.all': (task) => inParallel(COUNT, task),
    'that a loop starts': async (task) => {
      const tasks = [];
      while (tasks.push(task()) < COUNT) await nextTurn();
      await Promise.all(tasks);
    },
    'that are ticks of an interval': async (task) => {
      const tasks = [];
      const interval = setInterval(() => tasks.push(task()) === COUNT && clearInterval(interval), 1);
      await until(() => tasks.length === COUNT);
      await Promise.all(tasks);
    },
    'that listen to one event': async (task) => {
      const [emitter, tasks] = [new EventEmitter(), []];
      for (let index = 0; index < 3; index++) emitter.on('job', () => tasks.push(task()));
      while (tasks.length < COUNT) await nextTurn(emitter.emit('job'));
      await Promise.all(tasks);
    },
    'under Bluebird.map': (task) => Bluebird.map(Array(COUNT).fill(0), () => task(), { concurrency: 3 }),
    ...Object.fromEntries(
      queues.map((library) => [
        `under ${library}`,
        (task) => {
          const add = newQueue(library, 3);
          return inParallel(COUNT, () => add(task));
        },
      ]),
    ),
  })) {
    for (const [form, holding] of holdingForms) {
      test(`${title}, by ${form}`, async ({ lock }) => {
        const section = criticalSection();
        await startAll(() => holding(lock, () => section.pass(() => sleep(2))));
        expect(section).toMatchObject({ passes: COUNT, mostInside: 1 });
      });
    }
  }

  test('under a leader that holds another lock', async ({ client, lock, name }) => {
    await client.getLock(`${name}:leader`).lock();
    const section = criticalSection();
    await inParallel(3, async () => {
      for (let round = 0; round < 3; round++) await guarded(lock, () => section.pass());
    });
    expect(section).toMatchObject({ passes: 9, mostInside: 1 });
  });
});

describe.concurrent('a stranger stays one', () => {
  test('when it outlives the hold that it was started in', async ({ lock }) => {
    const resume = gate();
    let straggler;
    await lock.withLock(() => {
      straggler = resume.opened.then(() => lock.tryLock());
    });
    const { leave } = await occupy(lock);
    resume.open();
    expect(await straggler).toBe(false);
    await leave();
  });

  test('in a timer of the holder, where it holds nothing', async ({ lock }) => {
    await lock.lock();
    await entersAtOnce(lock);
    const seen = await new Promise((resolve) => {
      setTimeout(async () => resolve([lock.getHoldCount(), lock.currentHold(), await lock.tryLock()]));
    });
    expect([seen, lock.getHoldCount()]).toEqual([[0, undefined, false], 1]);
  });

  test('when it is passed the lock by a task that awaits a condition', async ({ lock }) => {
    const holds = [];
    const valid = () => holds.map((hold) => hold.isValid());
    const [, seen] = await Promise.all([
      lock.withLock(async (hold) => {
        holds.push(hold);
        await lock.newCondition().await();
        expect(valid()).toEqual([true, false]);
      }),
      lock.withLock(async (hold) => {
        holds.push(hold);
        await lock.newCondition().signal();
        return valid();
      }),
    ]);
    expect(seen).toEqual([false, true]);
  });
});
