import { ClientClosedError, ConnectionError, KeyClashError, LockLostError, LockTimeoutError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { isScript, LEASE, LONG, noKeyLeft, testWithProxy } from './support/faults.js';
import { recordEvents } from './support/observers.js';
import { run } from './support/processes.js';
import { abortOf, failureOf, inParallel, sleep, until, watch } from './support/waiting.js';

const test = testWithProxy().extend({
  run,
  semaphore: async ({ client, name }, use) => use(client.getSemaphore(name, 3)),
  rival: async ({ other, name }, use) => use(other.getSemaphore(name, 3)),
});

/** Resolves to a watch on the request, once Redis has it. */
async function queue(semaphore, ...request) {
  const waiter = watch(semaphore.acquire(...request));
  await semaphore.availablePermits();
  return waiter;
}

describe.concurrent('permits', () => {
  test('are counted by weight across clients, and leave no key', async ({ semaphore, rival, redis, name }) => {
    expect([semaphore.name, semaphore.permits, await semaphore.availablePermits()]).toEqual([name, 3, 3]);
    const two = await semaphore.acquire(2);
    expect(await rival.availablePermits()).toBe(1);
    expect(await rival.tryAcquire(2)).toBe(null);
    const one = await rival.tryAcquire();
    expect(await semaphore.availablePermits()).toBe(0);
    expect(await semaphore.tryAcquire()).toBe(null);
    expect(one.token).toBe(undefined);

    await two.release();
    await two.release();
    expect(await rival.availablePermits()).toBe(2);
    await one.release();
    expect(await redis.keysOf(name)).toEqual([]);
  });

  test('are not re-entered', async ({ semaphore }) => {
    await semaphore.withPermits(2, async () => {
      expect(await semaphore.tryAcquire(2)).toBe(null);
      await semaphore.acquire({ wait: 0 });
      expect(await semaphore.availablePermits()).toBe(0);
    });
    expect(await semaphore.availablePermits()).toBe(2);
  });

  test('may be one, or a billion', async ({ client, name }) => {
    for (const permits of [1, 1e9]) {
      const semaphore = client.getSemaphore(name, permits);
      await using _ = await semaphore.acquire(permits);
      expect([await semaphore.availablePermits(), await semaphore.tryAcquire()]).toEqual([0, null]);
    }
  });

  test('come back from withPermits, which passes on the result or the error', async ({ semaphore }) => {
    const problem = new Error('no stock');
    expect(await semaphore.withPermits(3, (hold) => hold.isValid())).toBe(true);
    expect(await failureOf(semaphore.withPermits(3, () => Promise.reject(problem)))).toBe(problem);
    expect(await semaphore.availablePermits()).toBe(3);
  });

  test('are renewed while held', async ({ semaphore, rival }) => {
    const holds = [await semaphore.acquire(), await semaphore.acquire(2)];
    expect(await rival.tryAcquire({ wait: 1.3 * LEASE })).toBe(null);
    expect(holds.map((hold) => hold.isValid())).toEqual([true, true]);
  });

  test('lapse each by its own lease', async ({ semaphore, rival }) => {
    const extended = await semaphore.acquire({ lease: 1000 });
    await extended.extend(LONG);
    const brief = await semaphore.acquire(2, { lease: 1000 });
    const { signal } = brief;
    await rival.acquire(2);
    expect(signal.reason).toBeInstanceOf(LockLostError);
    expect([extended.isValid(), await rival.availablePermits()]).toEqual([true, 0]);
  });

  test('count as available once lapsed, with nobody waiting', async ({ semaphore }) => {
    await semaphore.acquire({ lease: LONG });
    const overrun = semaphore.withPermits(2, ({ signal }) => abortOf(signal), { lease: 500 });
    expect(await failureOf(overrun)).toBeInstanceOf(LockLostError);
    await semaphore.acquire(2, { lease: 500 });
    await until(async () => (await semaphore.availablePermits()) === 2);
  });

  test('raise events of their own mode', async ({ client, semaphore, name }) => {
    const events = ['acquired', 'released', 'lost'].map((event) => recordEvents(client, event));
    await semaphore.withPermits(3, () => {});
    await abortOf((await semaphore.acquire({ lease: 500 })).signal);
    await until(() => events[2].length > 0);
    const event = { name, mode: 'permits' };
    expect(events).toMatchObject([[event, event], [event], [event]]);
  });
});

describe.concurrent('waiters', () => {
  test('are served in arrival order, so a light one does not pass a heavy one', async ({ semaphore, rival }) => {
    const first = await semaphore.acquire();
    const heavy = await queue(rival, 3);
    const light = [await queue(semaphore), await queue(rival, 2)];
    expect(await semaphore.tryAcquire()).toBe(null);

    await first.release();
    const hold = await heavy.done;
    expect(light.map(({ settled }) => settled)).toEqual([false, false]);
    await hold.release();
    await Promise.all(light.map(({ done }) => done));
    expect(await rival.availablePermits()).toBe(0);
  });

  test('of one client keep their order and their weights', async ({ semaphore, rival }) => {
    const first = await rival.acquire(3);
    const order = [];
    let used = 0;
    const all = inParallel(30, (index) => {
      const count = 1 + (index % 3);
      return semaphore.withPermits(count, async () => {
        order.push(index);
        used += count;
        expect(used).toBeLessThanOrEqual(3);
        await sleep(1);
        used -= count;
      });
    });
    await semaphore.availablePermits();
    await first.release();
    await all;
    // A request for one permit and the next, for two, are granted in one step, so either may be first to run.
    const turnOf = (index) => (index % 3 === 1 ? index - 1 : index);
    expect(order.map(turnOf)).toEqual([...Array(30).keys()].map(turnOf));
  });

  test('enter when the heavy one ahead gives up', async ({ semaphore, rival }) => {
    await semaphore.acquire();
    const controller = new AbortController();
    const heavy = await queue(rival, 3, { signal: controller.signal });
    const light = await queue(semaphore, 2);
    controller.abort('enough');
    expect(await failureOf(heavy.done)).toBe('enough');
    expect((await light.done).isValid()).toBe(true);
  });

  test('time out and leave nothing', async ({ semaphore, rival, redis, name }) => {
    const hold = await rival.acquire(3);
    expect(await semaphore.tryAcquire(2, { wait: 50 })).toBe(null);
    expect(await failureOf(semaphore.acquire({ wait: 50 }))).toBeInstanceOf(LockTimeoutError);
    expect(await failureOf(semaphore.withPermits(1, expect.unreachable, { wait: 0 }))).toBeInstanceOf(LockTimeoutError);
    await hold.release();
    await noKeyLeft(redis, name);
  });

  test('are rejected by close, which leaves open holds to their lease', async ({ client, semaphore, rival }) => {
    const hold = await semaphore.acquire(2, { lease: LONG });
    const waiter = await queue(semaphore, 2);
    await client.close({ grace: 50 });
    expect(await failureOf(waiter.done)).toBeInstanceOf(ClientClosedError);
    expect(hold.signal.reason).toBeInstanceOf(ClientClosedError);
    expect(await failureOf(semaphore.availablePermits())).toBeInstanceOf(ClientClosedError);
    await rival.acquire({ wait: 2000 });
    expect(await rival.availablePermits()).toBe(0);
  });
});

describe.concurrent('misuse', () => {
  test('bad arguments send nothing', async ({ client, semaphore, proxy, name }) => {
    for (const permits of [0, -1, 1.5, Infinity]) expect(() => client.getSemaphore(name, permits)).toThrow(RangeError);
    for (const permits of [undefined, '3', NaN]) expect(() => client.getSemaphore(name, permits)).toThrow(TypeError);
    expect(() => client.getSemaphore(7, 3)).toThrow(TypeError);
    for (const count of [0, -1, 1.5, 4, Infinity]) {
      await expect(semaphore.acquire(count)).rejects.toThrow(RangeError);
      await expect(semaphore.tryAcquire(count)).rejects.toThrow(RangeError);
      await expect(semaphore.withPermits(count, () => {})).rejects.toThrow(RangeError);
    }
    for (const args of [['1'], [NaN], [{ timeout: 5 }], [1, 500], [1, { wait: '5' }]]) {
      await expect(semaphore.acquire(...args), JSON.stringify(args)).rejects.toThrow(TypeError);
    }
    await expect(semaphore.withPermits(1)).rejects.toThrow(TypeError);
    expect(await failureOf(semaphore.acquire({ signal: AbortSignal.abort('early') }))).toBe('early');
    expect(proxy.commands('EVALSHA')).toBe(0);
  });

  for (const holders of [1, 2]) {
    test(`another size clashes until the semaphore is idle: ${holders} holding`, async ({ semaphore, other, name }) => {
      const holds = await inParallel(holders, () => semaphore.acquire());
      const larger = other.getSemaphore(name, 5);
      expect(await failureOf(larger.acquire())).toBeInstanceOf(KeyClashError);
      expect(await failureOf(larger.tryAcquire())).toBeInstanceOf(KeyClashError);
      expect(await semaphore.availablePermits()).toBe(3 - holders);
      for (const hold of holds) await hold.release();
      expect((await larger.acquire(5)).isValid()).toBe(true);
    });
  }

  test('a clash fails no neighbour in its batch', async ({ client, semaphore, name }) => {
    const attempts = [semaphore, semaphore, client.getSemaphore(name, 5), semaphore].map((each) => each.tryAcquire());
    const outcomes = (await Promise.allSettled(attempts)).map(({ value, reason }) => value?.isValid() ?? reason?.code);
    expect(outcomes).toEqual([true, true, 'KEY_CLASH', true]);
    expect(await semaphore.availablePermits()).toBe(0);
  });

  test('a name is a lock or a semaphore, one at a time', async ({ client, other, name }) => {
    // As large as a lock is inside, where only the type tells them apart.
    const semaphore = client.getSemaphore(name, 1e9);
    const locks = [other.getLock(name), other.getReadWriteLock(name).readLock()];
    for (const lock of locks) {
      await lock.withLock(async () => expect(await failureOf(semaphore.acquire())).toBeInstanceOf(KeyClashError));
    }
    await semaphore.acquire();
    for (const lock of locks) expect(await failureOf(lock.lock())).toBeInstanceOf(KeyClashError);
    expect(await semaphore.availablePermits()).toBe(1e9 - 1);
  });
});

describe.concurrent('faults', () => {
  test('a resent acquire and a resent release count once', async ({ semaphore, rival, proxy }) => {
    await semaphore.acquire();
    proxy.onNext(isScript, (link) => link.cutAtReply());
    const hold = await semaphore.acquire();
    expect(await rival.availablePermits()).toBe(1);
    proxy.onNext(isScript, (link) => link.cutAtReply());
    await hold.release();
    expect(await rival.availablePermits()).toBe(2);
  });

  test('a waiter enters although its message is lost', async ({ semaphore, rival, proxy }) => {
    const first = await rival.acquire(3);
    const waiter = await queue(semaphore, 2);
    await until(() => proxy.links().some((link) => link.subscribed));
    for (const link of proxy.links()) if (link.subscribed) link.swallow();
    await first.release();
    await waiter.done;
    expect(await rival.availablePermits()).toBe(1);
  });

  test('a holder that is cut off is told before its permits pass on', async ({ semaphore, rival, proxy }) => {
    const { signal } = await semaphore.acquire(2);
    proxy.swallow();
    const unanswered = failureOf(semaphore.tryAcquire());
    await rival.acquire(3);
    expect(signal.reason).toBeInstanceOf(LockLostError);
    expect(await unanswered).toBeInstanceOf(ConnectionError);
  });
});

describe.concurrent('processes', () => {
  test('three never use more than there are', async ({ run, redis, name }) => {
    const workers = [1, 2, 3].map(() => run('share-permits', name));
    for (const worker of workers) expect(await worker.nextLine()).toBe('ready');
    await redis.server.admin.rpush(`start:${name}`, 1, 2, 3);
    for (const worker of workers) expect([await worker.nextLine(), await worker.exitCode]).toEqual(['3', 0]);
  });

  test("a killed holder's permits come back, while another's are renewed", async ({ run, rival, name }) => {
    const kept = await rival.acquire();
    const holder = run('permits', name, 2);
    expect([await holder.nextLine(), await holder.nextLine()]).toEqual(['asked', 'holding']);
    const waiter = await queue(rival, 2);
    expect(waiter.settled).toBe(false);
    await holder.kill();
    await waiter.done;
    expect([kept.isValid(), await rival.availablePermits()]).toEqual([true, 0]);
  });

  test('a killed heavy waiter blocks nobody', async ({ run, rival, name }) => {
    await rival.acquire();
    const heavy = run('permits', name, 3);
    expect(await heavy.nextLine()).toBe('asked');
    expect(await rival.tryAcquire()).toBe(null);
    await heavy.kill();
    expect(await rival.tryAcquire({ wait: 10_000 })).not.toBe(null);
  });
});
