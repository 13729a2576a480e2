// Rule 1: a hold belongs to the async function that awaited it, and passes to whoever awaits that function.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { lockTypes } from '../support/lock-types.js';
import { criticalSection } from '../support/observers.js';
import { abortOf, failureOf, gate, inParallel, until } from '../support/waiting.js';
import { downlevel, elsewhere, entersAtOnce, forEachType, never, testOnLock } from './support.js';

const test = testOnLock();

/** Each takes the lock for whoever awaits it. */
const helpers = {
  "a function that returns lock()'s own promise": (lock) => lock.lock(),
  'an async function': async (lock) => {
    await lock.lock();
  },
  'an async function that returns the promise': async (lock) => lock.lock(),
  'an async function that goes on afterwards': async (lock) => {
    await lock.lock();
    await 5;
    await nextTurn();
  },
  'an async function that calls tryLock': async (lock) => {
    if (!(await lock.tryLock(20_000))) throw new Error('Busy.');
  },
  'two async functions': async (lock) => {
    await nextTurn();
    await helpers['an async function'](lock);
  },
  'an async function that throws': (lock) =>
    (async () => {
      await lock.lock();
      throw new Error('Thrown with the lock held.');
    })().catch(() => {}),
  'Promise.all': (lock) => Promise.all([lock.lock(), nextTurn()]),
  'Promise.allSettled': (lock) => Promise.allSettled([nextTurn(), lock.lock()]),
  'Promise.race': (lock) => Promise.race([lock.lock(), never()]),
  'Promise.any': (lock) => Promise.any([never(), lock.lock()]),
  'then, catch and finally': (lock) =>
    lock
      .lock()
      .then(() => nextTurn())
      .catch(() => {})
      .finally(() => {}),
  'a callback of then': (lock) => nextTurn().then(() => lock.lock()),
  'an async generator': async (lock) => {
    async function* take() {
      yield await lock.lock();
    }
    for await (const _ of take()) await nextTurn();
  },
};

forEachType(lockTypes, test, (test, type) => {
  for (const [title, acquire] of Object.entries(helpers)) {
    test(`a hold returns through ${title}`, async ({ lock, open, rival }) => {
      await acquire(lock);
      expect([open().isHeld(), open().getHoldCount()]).toEqual([true, 1]);
      expect(await entersAtOnce(open())).toBe(true);
      expect(await rival.tryLock()).toBe(false);
      await open().unlock();
      expect([lock.isHeld(), await entersAtOnce(rival)]).toEqual([false, true]);
    });
  }

  test('each of many tasks gets the hold that its own helper took', async ({ client, name }) => {
    const lock = type.openRival(client, name);
    const section = criticalSection();
    await Promise.all(
      Object.values(helpers).map(async (acquire) => {
        await acquire(lock);
        try {
          await section.pass();
        } finally {
          if (lock.isHeld()) await lock.unlock();
        }
      }),
    );
    expect(section).toMatchObject({ passes: Object.keys(helpers).length, mostInside: 1 });
    expect(await lock.isLocked()).toBe(false);
  });

  test('no hold returns through detached', async ({ client, lock, open }) => {
    const hold = await client.detached(async () => {
      const taken = await lock.lock();
      await 5;
      return taken;
    });
    expect(open().isHeld()).toBe(false);
    expect(await failureOf(open().unlock())).toBeInstanceOf(NotHeldError);
    expect(hold.isValid()).toBe(true);
  });
});

describe.concurrent('a hold stays with its function', () => {
  test('while that function runs, though it has signalled its caller', async ({ lock }) => {
    const [entered, finish] = [gate(), gate()];
    const task = (async () => {
      await lock.lock();
      entered.open();
      await finish.opened;
      await lock.unlock();
    })();
    await entered.opened;
    expect([lock.isHeld(), await lock.tryLock()]).toEqual([false, false]);
    finish.open();
    await task;
  });

  test('while withLock runs, though it has signalled its caller', async ({ lock }) => {
    const [entered, finish] = [gate(), gate()];
    const task = lock.withLock(() => {
      entered.open();
      return finish.opened;
    });
    await entered.opened;
    expect([lock.isHeld(), await lock.tryLock()]).toEqual([false, false]);
    finish.open();
    await task;
  });

  test('when nobody awaits that function', async ({ lock, open }) => {
    let hold;
    (async () => {
      hold = await lock.lock();
    })();
    await until(() => hold);
    expect([open().isHeld(), await open().tryLock()]).toEqual([false, false]);
  });

  test('when that function lost a race', async ({ lock, open }) => {
    const entered = gate();
    const loser = async () => {
      await lock.lock();
      setImmediate(entered.open);
      await never();
    };
    await Promise.race([loser(), entered.opened]);
    expect([open().isHeld(), await open().tryLock()]).toEqual([false, false]);
  });

  test('and goes to one at most of two that await it', async ({ lock, open }) => {
    const taken = lock.lock();
    const holds = async () => {
      await taken;
      return open().isHeld();
    };
    expect(await Promise.all([holds(), holds()])).toEqual([true, false]);
  });

  test('an async generator, between its yields', async ({ lock }) => {
    async function* rows() {
      await lock.lock();
      try {
        yield lock.isHeld();
        yield await entersAtOnce(lock);
        yield 'not asked for';
      } finally {
        await lock.unlock();
      }
    }
    const seen = [];
    for await (const row of rows()) {
      await nextTurn();
      if (seen.push(row) === 2) break;
    }
    expect([seen, await lock.isLocked()]).toEqual([[true, true], false]);
  });

  test('one that is compiled for ES2016', async ({ lock }) => {
    await downlevel(function* () {
      try {
        yield lock.lock();
        yield nextTurn();
      } finally {
        if (lock.isHeld()) yield lock.unlock();
      }
    })();
    expect(await lock.isLocked()).toBe(false);
  });
});

describe.concurrent('several holds', () => {
  test('return together through Promise.all', async ({ client, name }) => {
    const open = (index) => client.getLock(`${name}:${index}`);
    await inParallel(3, (index) => open(index).lock());
    expect([0, 1, 2].map((index) => open(index).isHeld())).toEqual([true, true, true]);
    await inParallel(3, (index) => open(index).unlock());
    expect(await inParallel(3, (index) => open(index).isLocked())).toEqual([false, false, false]);
  });

  test('may be given up in any order', async ({ client, lock, name }) => {
    const [second, third] = [client.getLock(`${name}:2`), client.getLock(`${name}:3`)];
    for (const one of [lock, second, third]) await one.lock();
    await second.unlock();
    expect([lock.isHeld(), second.isHeld(), third.isHeld()]).toEqual([true, false, true]);
    expect([await entersAtOnce(lock), await entersAtOnce(third)]).toEqual([true, true]);
  });

  test("a helper's hold follows an earlier one of the caller's own", async ({ lock }) => {
    await lock.lock();
    await lock.unlock();
    await helpers['an async function'](lock);
    await lock.unlock();
    expect(await lock.isLocked()).toBe(false);
  });

  test("a helper's hold follows one that lapsed and was never unlocked", async ({ lock }) => {
    await abortOf((await elsewhere(() => lock.lock(200))).signal);
    await helpers['an async function'](lock);
    await lock.unlock();
    expect(await lock.isLocked()).toBe(false);
  });

  test('inside withLock, unlock gives up what a helper took', async ({ lock }) => {
    await lock.withLock(async (hold) => {
      await Promise.all([lock.lock()]);
      expect(lock.getHoldCount()).toBe(2);
      await lock.unlock();
      expect([lock.getHoldCount(), hold.isValid()]).toEqual([1, true]);
    });
    expect(await lock.isLocked()).toBe(false);
  });

  test('a service may take and give up locks by name', async ({ client, name, rival }) => {
    const service = {
      async acquire(key) {
        return client.getLock(key).tryLock(20_000);
      },
      async release(key) {
        await client.getLock(key).unlock();
      },
    };
    const section = criticalSection();
    await inParallel(5, async () => {
      for (let round = 0; round < 3; round++) {
        expect(await service.acquire(name)).toBe(true);
        await section.pass();
        await service.release(name);
      }
    });
    expect(section).toMatchObject({ passes: 15, mostInside: 1 });
    expect(await rival.isLocked()).toBe(false);
  });
});
