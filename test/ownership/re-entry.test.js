// Rule 2, first half: a request that the holder provably awaits enters, through any object of that name.
import { AsyncLocalStorage } from 'node:async_hooks';
import { stat } from 'node:fs';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LockTimeoutError } from 'redis-baton';
import { createMemoryClient } from 'redis-baton/testing';
import { describe, expect } from 'vitest';
import { lockTypes } from '../support/lock-types.js';
import { criticalSection } from '../support/observers.js';
import { failureOf, gate, inParallel, until } from '../support/waiting.js';
import {
  elsewhere,
  entersAtOnce,
  exclusiveTypes,
  forEachType,
  guarded,
  holdingForms,
  never,
  scoped,
  testOnLock,
} from './support.js';

const test = testOnLock();
const bystander = createMemoryClient().getLock('bystander');

/** Each awaits `call()` in a way that proves it, and gives its result. */
const proofs = {
  'Promise.all, beside a returned withLock that nobody awaits': async (call) => {
    const returned = async () => bystander.withLock(() => {});
    returned().catch(() => {});
    const [result] = await Promise.all([call(), returned()]);
    return result;
  },
  await: async (call) => await call(),
  'a returned promise': async (call) => call(),
  'timers and I/O before it': async (call) => {
    await nextTurn();
    await new Promise((resolve) => stat('.', resolve));
    return await call();
  },
  'a chain of then': (call) =>
    nextTurn()
      .then(call)
      .then((result) => result)
      .finally(() => {}),
  'resolve(promise)': (call) => new Promise((resolve) => resolve(call())),
  'Promise.all': async (call) => (await Promise.all([call(), nextTurn()]))[0],
  'Promise.allSettled': async (call) => (await Promise.allSettled([call()]))[0].value,
  'Promise.race': (call) => Promise.race([call(), never()]),
  'Promise.any': (call) => Promise.any([never(), call()]),
  'an async generator': async (call) => {
    async function* results() {
      yield await call();
    }
    for await (const result of results()) return result;
  },
  'a loop over a stream': async (call) => {
    for await (const _ of Readable.from([1, 2])) return await call();
  },
  'a lazy thenable, as query builders return': async (call) =>
    // biome-ignore lint/suspicious/noThenProperty: the thenable is what is tested
    await { then: (resolve, reject) => nextTurn().then(call).then(resolve, reject) },
  '300 async functions': async function down(call, depth = 300) {
    await 0;
    return await (depth ? down(call, depth - 1) : call());
  },
};

for (const [form, holding] of holdingForms) {
  describe.concurrent(`inside ${form}`, () => {
    for (const [title, through] of Object.entries(proofs)) {
      test(`a single try enters through ${title}`, async ({ lock, open }) => {
        const count = () => open().withLock(() => lock.getHoldCount(), { wait: 0 });
        expect(await holding(lock, () => through(count))).toBe(2);
      });
    }

    test('the holder enters again and again under one await', async ({ lock, open }) => {
      const loop = async () => {
        const entered = [];
        for (let round = 0; round < 4; round++) entered.push(await entersAtOnce(open()));
        return entered;
      };
      expect(await holding(lock, loop)).toEqual([true, true, true, true]);
    });

    test('a request that is started now enters when it is awaited, and no sooner', async ({ lock, rival }) => {
      const steps = [];
      await holding(lock, async () => {
        const nested = lock.withLock(() => steps.push('nested'));
        await rival.isLocked();
        steps.push('holder');
        await nested;
      });
      expect(steps).toEqual(['holder', 'nested']);
    });
  });
}

forEachType(lockTypes, test, (test) => {
  for (const [outer, holding] of holdingForms) {
    for (const [inner, nested] of holdingForms) {
      test(`${inner} enters ${outer} through a new object, ahead of a waiter`, async ({ open, rival }) => {
        let waiter;
        await holding(open(), async () => {
          waiter = elsewhere(() => rival.withLock(() => 'my turn'));
          await elsewhere(() => rival.isLocked());
          expect(await nested(open(), () => open().getHoldCount())).toBe(2);
          expect(open().getHoldCount()).toBe(1);
        });
        expect(await waiter).toBe('my turn');
      });
    }

    test(`${outer} recurses`, async ({ open, rival }) => {
      const descend = (depth) => holding(open(), () => (depth > 1 ? descend(depth - 1) : open().getHoldCount()));
      expect(await descend(30)).toBe(30);
      expect(await entersAtOnce(rival)).toBe(true);
    });
  }

  test('tryLock with a lease enters, as Redisson programs write it', async ({ open, rival }) => {
    const [outer, inner] = [open(), open()];
    expect([await outer.tryLock(0, 60_000), await inner.tryLock(0, 60_000)]).toEqual([true, true]);
    await inner.unlock();
    expect(await rival.tryLock()).toBe(false);
    await outer.unlock();
    expect(await entersAtOnce(rival)).toBe(true);
  });

  test('hold.run enters from anywhere, and leaves its caller a stranger', async ({ lock, open }) => {
    const hold = await lock.lock();
    const work = async () => {
      await nextTurn();
      return [open().isHeld(), await entersAtOnce(open())];
    };
    expect(await elsewhere(() => hold.run(work))).toEqual([true, true]);
    expect(await elsewhere(() => [hold.run(() => open().isHeld()), open().isHeld()])).toEqual([true, false]);
  });
});

describe.concurrent('objects of one name', () => {
  test('a plain, a fair and a write lock are one lock, within one client', async ({ client, lock, rival, name }) => {
    await lock.lock();
    expect(await entersAtOnce(client.getFairLock(name))).toBe(true);
    expect(await entersAtOnce(client.getReadWriteLock(name).writeLock())).toBe(true);
    expect(await entersAtOnce(rival)).toBe(false);
  });

  for (const [form, holding] of holdingForms) {
    test(`${form} on a multi-lock holds its members, and the other way round`, async ({ client, name }) => {
      const multi = () => client.getMultiLock(name, `${name}:b`);
      expect(await holding(multi(), () => entersAtOnce(client.getLock(name)))).toBe(true);
      expect(await holding(client.getLock(name), () => entersAtOnce(multi()))).toBe(true);
      expect(await multi().isLocked()).toBe(false);
    });

    test(`a writer reads inside ${form}`, async ({ client, name }) => {
      const open = () => client.getReadWriteLock(name);
      expect(await holding(open().writeLock(), () => entersAtOnce(open().readLock()))).toBe(true);
    });
  }
});

describe.concurrent('hold.run', () => {
  test('counts all that it starts as the holder, until its promise settles', async ({ lock }) => {
    const hold = await lock.lock();
    const resume = gate();
    let straggler;
    const inTimer = await elsewhere(() =>
      hold.run(() => {
        straggler = resume.opened.then(() => lock.tryLock());
        return new Promise((resolve) => setTimeout(() => entersAtOnce(lock).then((entered) => resolve(entered))));
      }),
    );
    await elsewhere(resume.open);
    expect([inTimer, await elsewhere(() => straggler)]).toEqual([true, false]);
  });

  test('or until the hold ends, if it returns no promise', async ({ lock, rival }) => {
    const hold = await lock.lock();
    const [early, late] = [gate(), gate()];
    const attempts = [];
    await elsewhere(() =>
      hold.run(() => {
        for (const { opened } of [early, late]) attempts.push(opened.then(() => entersAtOnce(lock)));
      }),
    );
    early.open();
    expect(await elsewhere(() => attempts[0])).toBe(true);
    await hold.release();
    await rival.lock();
    late.open();
    expect(await elsewhere(() => attempts[1])).toBe(false);
  });

  test('enters inside a deeper hold', async ({ lock }) => {
    const innermost = () => lock.withLock(() => lock.getHoldCount(), { wait: 0 });
    expect(await lock.withLock((hold) => lock.withLock(() => hold.run(innermost)))).toBe(3);
  });

  test('may unlock', async ({ lock, rival }) => {
    const hold = await lock.lock();
    await elsewhere(() => hold.run(() => lock.unlock()));
    expect([hold.isValid(), lock.isHeld(), await rival.tryLock()]).toEqual([false, false, true]);
  });

  test('gives another client nothing', async ({ lock, rival }) => {
    expect(await (await lock.lock()).run(() => rival.tryLock())).toBe(false);
  });
});

describe.concurrent('other contexts', () => {
  test('a timer inside withLock enters if the holder awaits its request', async ({ lock }) => {
    const retryLater = () => new Promise((resolve) => setTimeout(() => resolve(entersAtOnce(lock))));
    expect(await lock.withLock(retryLater)).toBe(true);
  });

  test("each waiter keeps its AsyncLocalStorage's store", async ({ lock }) => {
    const storage = new AsyncLocalStorage();
    const seen = await inParallel(4, (index) =>
      storage.run(index, () => lock.withLock(async () => [storage.getStore(), await entersAtOnce(lock)])),
    );
    expect(seen).toEqual([0, 1, 2, 3].map((index) => [index, true]));
  });
});

describe('siblings', () => {
  forEachType(exclusiveTypes, test, (test) => {
    for (const [form, holding] of holdingForms) {
      test(`take turns at every depth inside ${form}, and Redis stays locked`, async ({ open, rival }) => {
        const section = criticalSection();
        const branch = (depth, index) => (index % 2 ? guarded : scoped)(open(), () => fanOut(depth - 1));
        const fanOut = (depth) => (depth ? inParallel(3, (index) => branch(depth, index)) : section.pass());
        await holding(open(), async () => {
          await fanOut(3);
          expect(await rival.tryLock()).toBe(false);
        });
        expect(section).toMatchObject({ passes: 27, mostInside: 1 });
        expect(await entersAtOnce(rival)).toBe(true);
      });
    }
  });

  test.concurrent('keep their own wait and signal', async ({ lock }) => {
    const [entered, finish] = [gate(), gate()];
    const stay = () => {
      entered.open();
      return finish.opened;
    };
    const impatient = async () => {
      await entered.opened;
      expect(await lock.tryLock()).toBe(false);
      expect(await failureOf(lock.lock({ wait: 20 }))).toBeInstanceOf(LockTimeoutError);
      expect(await failureOf(lock.lock({ signal: AbortSignal.timeout(20) }))).toMatchObject({ name: 'TimeoutError' });
      finish.open();
    };
    await lock.withLock(async () => {
      await Promise.all([lock.withLock(stay), impatient()]);
      expect(await entersAtOnce(lock)).toBe(true);
    });
  });

  test.concurrent('stay exclusive when the outer hold leaves first', async ({ lock, rival }) => {
    const section = criticalSection();
    const outer = await lock.lock();
    const outsider = elsewhere(() => rival.withLock(() => section.pass()));
    await inParallel(4, (index) => guarded(lock, () => section.pass(index === 0 ? () => outer.release() : undefined)));
    await outsider;
    expect(section).toMatchObject({ passes: 5, mostInside: 1 });
  });

  test.concurrent('read side by side', async ({ client, name }) => {
    const read = client.getReadWriteLock(name).readLock();
    const section = criticalSection();
    const meet = () => section.pass(() => until(() => section.mostInside === 3));
    await read.withLock(() => inParallel(3, () => read.withLock(meet)));
    expect(section.passes).toBe(3);
  });
});
