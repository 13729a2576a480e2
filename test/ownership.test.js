import { AsyncLocalStorage } from 'node:async_hooks';
import { EventEmitter, once } from 'node:events';
import { readFile, stat } from 'node:fs';
import { Agent, createServer, get } from 'node:http';
import pLimit from 'p-limit';
import { DeadlockError, LockLostError, LockTimeoutError, NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { canTake, criticalSection, recordEvents } from './support/observers.js';
import { abortOf, failureOf, gate, inParallel, sleep, until, watch } from './support/waiting.js';

const test = testOn().extend({
  lock: async ({ client, name }, use) => use(client.getLock(name)),
  rival: async ({ other, name }, use) => use(other.getLock(name)),
});

/** Runs `callback` from a timer, which is another flow, and gives its result. */
const fromTimer = (callback) => new Promise((resolve) => setTimeout(() => resolve(callback())));

/** The usual Java idiom around one pass through `section`. */
async function passUnder(lock, section) {
  await lock.lock();
  try {
    await section.pass(() => sleep(2));
  } finally {
    await lock.unlock();
  }
}

async function serve(handle) {
  const server = createServer((request, response) => {
    handle(request.url).then(
      () => response.end(),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const agent = new Agent({ keepAlive: true, maxSockets: 4 });
  return {
    async statusOf(path) {
      const request = get({ host: '127.0.0.1', port: server.address().port, path, agent });
      const [response] = await once(request, 'response');
      await once(response.resume(), 'end');
      return response.statusCode;
    },
    [Symbol.dispose]() {
      agent.destroy();
      server.close();
    },
  };
}

describe.concurrent('other flows wait, even through the same object', () => {
  test('requests to an HTTP server', async ({ lock }) => {
    const section = criticalSection();
    using server = await serve(async () => {
      await lock.lock();
      await passUnder(lock, section);
      await lock.unlock();
    });
    expect(await inParallel(40, () => server.statusOf('/'))).toEqual(Array(40).fill(200));
    expect(section).toMatchObject({ passes: 40, mostInside: 1 });
  });

  test("the next request on the holder's keep-alive connection", async ({ lock }) => {
    const outcomes = [];
    using server = await serve(async () => outcomes.push([lock.isHeld(), await lock.tryLock()]));
    await server.statusOf('/');
    await server.statusOf('/');
    expect(outcomes).toEqual([
      [false, true],
      [false, false],
    ]);
  });

  test('requests to a server that the holder started', async ({ lock }) => {
    const outcomes = [];
    await lock.withLock(async () => {
      using server = await serve(async () => outcomes.push(await lock.tryLock()));
      await server.statusOf('/');
    });
    expect(outcomes).toEqual([false]);
  });

  for (const [source, schedule] of Object.entries({
    setTimeout: (callback) => setTimeout(callback),
    setImmediate: (callback) => setImmediate(callback),
    'an I/O callback': (callback) => readFile(import.meta.filename, callback),
  })) {
    test(`${source} of the holder`, async ({ lock }) => {
      const probe = () =>
        new Promise((resolve) => schedule(async () => resolve([lock.getHoldCount(), await lock.tryLock()])));
      expect(await lock.withLock(probe)).toEqual([0, false]);
      await lock.lock();
      expect(await probe()).toEqual([0, false]);
      expect(lock.getHoldCount()).toBe(1);
    });
  }

  test('overlapping ticks of an interval', async ({ lock }) => {
    const section = criticalSection();
    const ticks = [];
    const interval = setInterval(() => {
      if (ticks.push(passUnder(lock, section)) === 15) clearInterval(interval);
    }, 1);
    await until(() => ticks.length === 15);
    await Promise.all(ticks);
    expect(section).toMatchObject({ passes: 15, mostInside: 1 });
  });

  test('tasks that a loop starts without awaiting them', async ({ lock }) => {
    const section = criticalSection();
    const tasks = [];
    for (let index = 0; index < 15; index++) {
      tasks.push(passUnder(lock, section));
      await sleep(1);
    }
    await Promise.all(tasks);
    expect(section).toMatchObject({ passes: 15, mostInside: 1 });
  });

  test('listeners of one event', async ({ lock }) => {
    const section = criticalSection();
    const emitter = new EventEmitter();
    const tasks = [];
    for (let index = 0; index < 3; index++) emitter.on('job', () => tasks.push(passUnder(lock, section)));
    for (let index = 0; index < 5; index++) {
      emitter.emit('job');
      await sleep(1);
    }
    await Promise.all(tasks);
    expect(section).toMatchObject({ passes: 15, mostInside: 1 });
  });

  test('the caller of a task that holds the lock', async ({ lock }) => {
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

  test('tasks of a concurrency limiter', async ({ lock }) => {
    const section = criticalSection();
    const limit = pLimit(3);
    await inParallel(30, (index) =>
      limit(() => (index % 2 ? passUnder(lock, section) : lock.withLock(() => section.pass()))),
    );
    expect(section).toMatchObject({ passes: 30, mostInside: 1 });
  });

  test("a limiter's task that starts when the holder's task ends", async ({ lock }) => {
    const limit = pLimit(1);
    const finish = gate();
    const held = gate();
    const holder = lock.withLock(async () => {
      const slot = limit(() => finish.opened);
      held.open();
      await slot;
      await until(() => stranger.settled);
    });
    await held.opened;
    const stranger = watch(limit(() => lock.tryLock()));
    finish.open();
    await holder;
    expect(await stranger.done).toBe(false);
  });

  test('client.detached, which leaves its caller the holder', async ({ client, lock }) => {
    await lock.lock();
    expect(client.detached(() => lock.isHeld())).toBe(false);
    const attempt = client.detached(async () => {
      await sleep(1);
      return await lock.tryLock();
    });
    expect(await attempt).toBe(false);
    expect(lock.getHoldCount()).toBe(1);

    const background = client.detached(() => lock.withLock(() => 'my turn'));
    await lock.unlock();
    expect(await background).toBe('my turn');
  });

  test('a task that outlives the hold it was started in', async ({ lock }) => {
    const resume = gate();
    let straggler;
    await lock.withLock(() => {
      straggler = resume.opened.then(() => lock.tryLock());
    });
    await lock.lock();
    resume.open();
    expect(await straggler).toBe(false);
  });
});

describe.concurrent('the holding flow re-enters', () => {
  test('after awaiting timers, I/O and combinators', async ({ lock }) => {
    await lock.lock();
    await sleep(1);
    await new Promise((resolve) => stat('.', resolve));
    await Promise.all([sleep(1), Promise.race([sleep(1)])]);
    expect(await lock.tryLock()).toBe(true);
    expect(lock.getHoldCount()).toBe(2);
  });

  test('in recursive calls', async ({ lock }) => {
    const descend = (depth) => lock.withLock(() => (depth > 1 ? descend(depth - 1) : lock.getHoldCount()), { wait: 0 });
    expect(await descend(50)).toBe(50);
    expect(await lock.isLocked()).toBe(false);
  });

  test('in a call that it does not await, which then keeps Redis locked', async ({ lock, rival }) => {
    const [entered, finish] = [gate(), gate()];
    await lock.lock();
    const background = lock.withLock(() => {
      entered.open();
      return finish.opened;
    });
    await entered.opened;
    await lock.unlock();
    expect(await rival.tryLock()).toBe(false);
    finish.open();
    await background;
    expect(await rival.tryLock()).toBe(true);
  });

  test('in listeners of its own emit', async ({ lock }) => {
    const emitter = new EventEmitter();
    const attempts = [];
    emitter.on('saved', () => attempts.push(canTake(lock)));
    await lock.lock();
    emitter.emit('saved');
    expect(await attempts[0]).toBe(true);
    await fromTimer(() => emitter.emit('saved'));
    expect(await attempts[1]).toBe(false);
  });

  test('in then, and after catch and finally', async ({ lock }) => {
    expect(await lock.lock().then(() => canTake(lock))).toBe(true);
    await lock.unlock();
    await lock
      .lock()
      .catch(() => {})
      .finally(() => {});
    expect(await canTake(lock)).toBe(true);
  });

  test("after a helper that returns lock()'s own promise", async ({ lock }) => {
    const acquire = () => lock.lock({ wait: 1000 });
    await acquire();
    expect(await canTake(lock)).toBe(true);
  });

  test('with other locks taken and released in between', async ({ client, lock, name }) => {
    const [second, third] = [client.getLock(`${name}:2`), client.getLock(`${name}:3`)];
    await lock.lock();
    await second.lock();
    await third.lock();
    await second.unlock();
    expect([lock.isHeld(), second.isHeld(), third.isHeld()]).toEqual([true, false, true]);
    expect([await canTake(lock), await canTake(third)]).toEqual([true, true]);
  });

  test('through another object only inside withLock or hold.run', async ({ client, lock, other, name }) => {
    const hold = await lock.lock();
    expect(await canTake(client.getLock(name))).toBe(false);
    expect(await hold.run(() => canTake(client.getLock(name)))).toBe(true);
    expect(await hold.run(() => canTake(client.getFairLock(name)))).toBe(true);
    expect(await hold.run(() => canTake(other.getLock(name)))).toBe(false);
  });

  test('from anywhere by hold.run, for as long as the hold lasts', async ({ lock, rival }) => {
    const hold = await lock.lock();
    const work = async () => {
      await sleep(1);
      return [lock.isHeld(), await canTake(lock)];
    };
    expect(await fromTimer(() => hold.run(work))).toEqual([true, true]);
    expect(await fromTimer(() => [hold.run(() => lock.isHeld()), lock.isHeld()])).toEqual([true, false]);

    await fromTimer(() => hold.run(() => lock.unlock()));
    await rival.lock();
    expect(hold.isValid()).toBe(false);
    expect(await lock.tryLock()).toBe(false);
  });

  test('beside AsyncLocalStorage, whose store each waiter keeps', async ({ lock }) => {
    const storage = new AsyncLocalStorage();
    const seen = await inParallel(4, (index) =>
      storage.run(index, () => lock.withLock(async () => [storage.getStore(), await canTake(lock)])),
    );
    expect(seen).toEqual([0, 1, 2, 3].map((index) => [index, true]));
  });
});

describe.concurrent('siblings', () => {
  test('take turns inside a hold, which keeps Redis locked', async ({ lock, rival }) => {
    const section = criticalSection();
    await lock.withLock(async () => {
      await inParallel(6, (index) => (index % 2 ? passUnder(lock, section) : lock.withLock(() => section.pass())));
      expect(await rival.tryLock()).toBe(false);
    });
    expect(section).toMatchObject({ passes: 6, mostInside: 1 });
    expect(await rival.tryLock()).toBe(true);
  });

  test('take turns at every depth', async ({ lock }) => {
    const section = criticalSection();
    const fanOut = (depth) => lock.withLock(() => (depth ? inParallel(3, () => fanOut(depth - 1)) : section.pass()));
    await fanOut(3);
    expect(section).toMatchObject({ passes: 27, mostInside: 1 });
  });

  test('keep their own wait and signal', async ({ lock }) => {
    await lock.withLock(async () => {
      const finish = gate();
      const first = lock.withLock(() => finish.opened);
      expect(await lock.tryLock()).toBe(false);
      await expect(lock.lock({ wait: 20 })).rejects.toThrow(LockTimeoutError);
      expect(await failureOf(lock.lock({ signal: AbortSignal.timeout(20) }))).toMatchObject({ name: 'TimeoutError' });
      finish.open();
      await first;
      expect(await canTake(lock)).toBe(true);
    });
  });

  test('stay exclusive when the outer hold leaves first', async ({ lock, rival }) => {
    const section = criticalSection();
    const outer = await lock.lock();
    const siblings = inParallel(4, () => passUnder(lock, section));
    const outsider = passUnder(rival, section);
    await outer.release();
    await Promise.all([siblings, outsider]);
    expect(section).toMatchObject({ passes: 5, mostInside: 1 });
  });

  test('read side by side', async ({ client, name }) => {
    const read = client.getReadWriteLock(name).readLock();
    const section = criticalSection();
    const meet = () => section.pass(() => until(() => section.mostInside === 3));
    await read.withLock(() => inParallel(3, () => read.withLock(meet)));
    expect(section.passes).toBe(3);
  });
});

describe.concurrent('unlock gives up', () => {
  test("the flow's innermost hold, through any object", async ({ client, lock, name }) => {
    const outer = await lock.lock();
    const inner = await lock.lock();
    await client.getLock(name).unlock();
    expect([outer.isValid(), inner.isValid()]).toEqual([true, false]);
    await client.getFairLock(name).unlock();
    expect(await lock.isLocked()).toBe(false);
  });

  test('the hold that an async helper took, in each of many flows', async ({ lock }) => {
    const section = criticalSection();
    async function acquire() {
      if (!(await lock.tryLock(20_000))) throw new Error('busy');
    }
    await inParallel(5, async () => {
      for (let round = 0; round < 4; round++) {
        await acquire();
        await section.pass();
        await lock.unlock();
      }
    });
    expect(section).toMatchObject({ passes: 20, mostInside: 1 });
    expect(await lock.isLocked()).toBe(false);
  });

  test("a helper's hold, after an earlier hold of the flow's own", async ({ lock }) => {
    const acquire = async () => await lock.lock();
    await lock.lock();
    await lock.unlock();
    const hold = await acquire();
    await lock.unlock();
    expect([hold.isValid(), await lock.isLocked()]).toEqual([false, false]);
  });

  test('holds taken through Promise.all or Promise.race', async ({ client, lock, name }) => {
    const second = client.getLock(`${name}:2`);
    await Promise.all([lock.lock(), Promise.race([second.lock()])]);
    await Promise.all([lock.unlock(), second.unlock()]);
    expect([await lock.isLocked(), await second.isLocked()]).toEqual([false, false]);
  });

  test("the object's hold when a callback asks, but not another object's", async ({ client, lock, name }) => {
    await lock.lock();
    await expect(fromTimer(() => client.getLock(name).unlock())).rejects.toThrow(NotHeldError);
    await fromTimer(() => lock.unlock());
    expect([lock.isHeld(), await lock.isLocked()]).toEqual([false, false]);
  });

  test("the object's oldest hold when a callback asks", async ({ client, name }) => {
    const read = client.getReadWriteLock(name).readLock();
    const holds = [await fromTimer(() => read.lock()), await fromTimer(() => read.lock())];
    await fromTimer(() => read.unlock());
    expect(holds.map((hold) => hold.isValid())).toEqual([false, true]);
  });
});

describe.concurrent("unlock frees nobody else's hold", () => {
  const takeInAnotherFlow = async (lock) => (await fromTimer(async () => [await lock.lock()]))[0];

  test('after a false tryLock', async ({ lock }) => {
    const theirs = await takeInAnotherFlow(lock);
    expect(await lock.tryLock()).toBe(false);
    await expect(lock.unlock()).rejects.toThrow(NotHeldError);
    expect(theirs.isValid()).toBe(true);
  });

  for (const [ending, options] of Object.entries({
    'timed out': () => ({ wait: 10 }),
    'was aborted': () => ({ signal: AbortSignal.timeout(10) }),
    'was aborted beforehand': () => ({ signal: AbortSignal.abort() }),
  })) {
    test(`in the finally block of a lock() that ${ending}`, async ({ lock }) => {
      const theirs = await takeInAnotherFlow(lock);
      const careless = async () => {
        try {
          await lock.lock(options());
        } finally {
          await lock.unlock();
        }
      };
      await expect(careless()).rejects.toThrow(NotHeldError);
      expect(theirs.isValid()).toBe(true);
    });
  }

  test('after its own was released', async ({ lock }) => {
    await lock.lock();
    await lock.unlock();
    const theirs = await takeInAnotherFlow(lock);
    await expect(lock.unlock()).rejects.toThrow(NotHeldError);
    expect(theirs.isValid()).toBe(true);
  });

  test('after its own lapsed', async ({ lock }) => {
    await lock.lock(300);
    const theirs = await takeInAnotherFlow(lock);
    await expect(lock.unlock()).rejects.toThrow(LockLostError);
    await expect(lock.unlock()).rejects.toBeOneOf([expect.any(NotHeldError), expect.any(LockLostError)]);
    expect(theirs.isValid()).toBe(true);
  });

  test("after its helper's lapsed", async ({ lock }) => {
    const acquire = async () => await lock.lock(300);
    await abortOf((await acquire()).signal);
    const theirs = await takeInAnotherFlow(lock);
    await expect(lock.unlock()).rejects.toThrow(LockLostError);
    expect(theirs.isValid()).toBe(true);
  });
});

describe.concurrent('with reentrant: false', () => {
  for (const [scope, open] of Object.entries({
    client: (connect, name) => connect({ reentrant: false }).getLock(name),
    lock: (connect, name) => connect().getLock(name, { reentrant: false }),
    'fair lock': (connect, name) => connect().getFairLock(name, { reentrant: false }),
  })) {
    test(`on the ${scope}, the holder is a rival like any other`, async ({ connect, name }) => {
      const lock = open(connect, name);
      expect(await lock.withLock(() => canTake(lock))).toBe(false);
      await lock.lock();
      expect(await canTake(lock)).toBe(false);
      await lock.unlock();
      expect(await lock.isLocked()).toBe(false);
    });

    test(`on the ${scope}, tasks share one object`, async ({ connect, name }) => {
      const lock = open(connect, name);
      const section = criticalSection();
      await inParallel(10, () => passUnder(lock, section));
      expect(section).toMatchObject({ passes: 10, mostInside: 1 });
    });
  }
});

describe.concurrent('waiting for itself', () => {
  test('without limit ends in a DeadlockError that names both ways out', async ({ client, lock, rival, name }) => {
    await lock.lock();
    const start = performance.now();
    const error = await failureOf(client.getLock(name).lock());
    expect(performance.now() - start).toBeGreaterThan(4900);
    expect(error).toBeInstanceOf(DeadlockError);
    expect(error).toMatchObject({ code: 'DEADLOCK', lockName: name });
    expect(error.message).toMatch(/same (lock )?object|withLock|hold\.run/);
    expect(error.message).toContain('detached');

    await lock.unlock();
    expect(await rival.tryLock()).toBe(true);
  });

  test('with a limit runs its course', async ({ client, lock, name }) => {
    await lock.lock();
    await expect(client.getLock(name).lock({ wait: 5500 })).rejects.toThrow(LockTimeoutError);
  });

  test('is no deadlock when detached', async ({ client, lock }) => {
    await lock.lock();
    const background = client.detached(() => lock.withLock(() => 'my turn'));
    await sleep(5500);
    await lock.unlock();
    expect(await background).toBe('my turn');
  });

  test('is no deadlock once the flow has let go', async ({ client, lock, rival, name }) => {
    await lock.lock();
    const ahead = rival.withLock(() => sleep(5500));
    await rival.isLocked();
    await sleep(10);
    const behind = client.getLock(name).withLock(() => 'my turn');
    await lock.unlock();
    expect(await behind).toBe('my turn');
    await ahead;
  });

  test('from an unknown flow emits stalled, and goes on waiting', async ({ connect, name }) => {
    const client = connect({ watchdogTimeout: 900 });
    const stalled = recordEvents(client, 'stalled');
    const lock = client.getLock(name);
    await lock.lock();
    const waiter = fromTimer(() => lock.withLock(() => 'my turn'));
    await until(() => stalled.length > 0);
    expect(stalled).toEqual([{ name, waited: expect.any(Number) }]);
    expect(stalled[0].waited).toBeGreaterThan(850);
    await lock.unlock();
    expect(await waiter).toBe('my turn');
  });

  test('is not suspected behind another client', async ({ connect, rival, name }) => {
    const client = connect({ watchdogTimeout: 600 });
    const stalled = recordEvents(client, 'stalled');
    await rival.lock();
    expect(await client.getLock(name).tryLock(2500)).toBe(false);
    expect(stalled).toEqual([]);
  });
});
