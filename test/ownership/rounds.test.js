// Where rules 1 and 2 meet: a hold that has come back from a function, and a later call that is no nested one.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'vitest';
import { criticalSection } from '../support/observers.js';
import { failureOf, gate, inParallel, sleep, until } from '../support/waiting.js';
import { elsewhere, exclusiveTypes, forEachType, testOnLock } from './support.js';

const test = testOnLock();

/** Each runs one job at a time, and gives its result to whoever added it. */
const serialQueues = {
  'a chain with a side catch'() {
    let tail = Promise.resolve();
    return (job) => {
      const result = tail.then(job);
      tail = result.catch(() => {});
      return result;
    };
  },
  'a chain that resolves by hand'() {
    let tail = Promise.resolve();
    return (job) =>
      new Promise((resolve, reject) => {
        tail = tail.then(job).then(resolve, reject);
      });
  },
  'a loop'() {
    const jobs = [];
    async function drain() {
      for (; jobs.length > 0; jobs.shift()) jobs[0].resolve(await jobs[0].job());
    }
    return (job) => new Promise((resolve) => jobs.push({ job, resolve }) === 1 && drain());
  },
};

forEachType(exclusiveTypes, test, (test) => {
  for (const [title, newQueue] of Object.entries(serialQueues)) {
    test(`requests that take the lock through ${title} take turns`, async ({ open }) => {
      const [queue, section] = [newQueue(), criticalSection()];
      const request = async () => {
        const hold = await queue(() => open().lock());
        await section.pass(() => sleep(5));
        await hold.release();
      };
      await inParallel(3, () => elsewhere(request));
      expect(section).toMatchObject({ passes: 3, mostInside: 1 });
    });
  }

  test('a helper that leaves its hold to a callback keeps its own next call out', async ({ lock }) => {
    const finished = gate();
    async function startUnlessRunning() {
      if (!(await lock.tryLock())) return false;
      const hold = lock.currentHold();
      finished.opened.then(() => hold.release());
      return true;
    }
    expect(await startUnlessRunning()).toBe(true);
    expect(await startUnlessRunning()).toBe(false);
    expect(await Promise.all([startUnlessRunning(), startUnlessRunning()])).toEqual([false, false]);
    finished.open();
    await until(async () => !(await lock.isLocked()));
  });

  test('a side catch does not take the hold from the function that awaits it', async ({ lock }) => {
    for (let round = 0; round < 2; round++) {
      const taking = lock.lock();
      taking.catch(() => {});
      await taking;
      await lock.unlock();
    }
    expect(await lock.isLocked()).toBe(false);
  });

  test('a helper that returns an older promise passes its hold on, and not to work that it starts', async ({
    open,
  }) => {
    let background;
    const ready = nextTurn();
    async function take() {
      await open().lock();
      background = (async () => {
        await nextTurn();
        return [open().isHeld(), await open().tryLock()];
      })();
      return ready;
    }
    await take();
    await nextTurn();
    expect(open().isHeld()).toBe(true);
    const outcome = gate();
    background.then((value) => setImmediate(outcome.open, value));
    expect(await outcome.opened).toEqual([false, false]);
    await open().unlock();
  });
});

test('calls that start together and are awaited one by one re-enter without a warning', async ({ lock, warned }) => {
  for (const order of ['slice', 'toReversed']) {
    await lock.withLock(async () => {
      const calls = Array.from({ length: 60 }, (_, index) => lock.withLock(() => index));
      for (const call of calls[order]()) await call;
    });
  }
  expect(warned()).toEqual([]);
});

test('calls of two clients that wait inside one hold end with their clients', async ({ client, other, lock, name }) => {
  await lock.withLock(async () => {
    const waits = [other, client, other].map((each) => each.getLock(name).lock({ wait: 20 }));
    for (const wait of waits) wait.catch(() => {});
    await Promise.all(waits.map((wait) => new Promise((resolve) => wait.catch(() => resolve()))));
  });
  await Promise.all([client.close(), other.close()]);
  expect(await failureOf(lock.isLocked())).toMatchObject({ code: 'CLIENT_CLOSED' });
});

test("a named owner's unlock leaves its own pending lock() to take the lock anew", async ({ client, name }) => {
  const lock = client.getLock(name, { owner: 'job' });
  await lock.lock();
  const again = lock.lock();
  await lock.unlock();
  expect((await again).isValid()).toBe(true);
});

test('an aborted multi-lock has given its members back when it rejects', async ({ client, other, name }) => {
  await other.detached(() => other.getLock(`${name}:b`).lock());
  const controller = new AbortController();
  const taking = failureOf(client.getMultiLock(`${name}:a`, `${name}:b`).lock({ signal: controller.signal }));
  await until(async () => (await other.inspect(`${name}:b`)).waiters.length > 0);
  controller.abort();
  await taking;
  expect(await client.getLock(`${name}:a`).tryLock()).toBe(true);
});

test('a hold cannot be extended while it waits at a condition', async ({ lock, other, name }) => {
  const hold = await lock.lock();
  const waiting = hold.run(() => lock.newCondition().await());
  await until(() => !hold.isValid());
  expect(await failureOf(hold.extend(1000))).toMatchObject({ code: 'NOT_HELD' });
  await other.detached(() => other.getLock(name).withLock(() => other.getLock(name).newCondition().signal()));
  expect(await waiting).toBe(true);
});
