// Test runners, polyfills and `vm` have classes of their own, so a value is judged by what it offers.
import { createRequire } from 'node:module';
import { runInNewContext } from 'node:vm';
import { createClient, locked } from 'redis-baton';
import { createMemoryClient } from 'redis-baton/testing';
import { describe, expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { allTypes } from './support/lock-types.js';
import { canTake } from './support/observers.js';
import { failureOf, until } from './support/waiting.js';

const test = testOn();
const HOUR = 3_600_000;

/** No more than the oldest polyfills have: no `reason` until one is given, and no `throwIfAborted`. */
class OtherSignal {
  aborted = false;
  listeners = new Set();

  addEventListener(_, listener) {
    this.listeners.add(listener);
  }

  removeEventListener(_, listener) {
    this.listeners.delete(listener);
  }

  abort(reason) {
    Object.assign(this, { aborted: true, reason });
    for (const listener of this.listeners) listener({ type: 'abort' });
  }
}

class OtherUrl {
  #href;

  constructor(href) {
    this.#href = href;
  }

  get href() {
    return this.#href;
  }

  toString() {
    return this.#href;
  }
}

// Vitest would put an imitation in place of a module that it loads itself.
const importNatively = createRequire(import.meta.url)('./support/import.cjs');

/** Each turns plain options into another kind of object with the same contents. */
const disguises = {
  'a class instance': (options) => Object.assign(new (class Settings {})(), options),
  'an instance with getters': (options) => {
    class Settings {}
    for (const [key, value] of Object.entries(options)) {
      Object.defineProperty(Settings.prototype, key, { get: () => value });
    }
    return new Settings();
  },
  'an object with no prototype': (options) => Object.assign(Object.create(null), options),
  "another realm's object": (options) => Object.assign(runInNewContext('({})'), options),
  'a module namespace': (options) => {
    const lines = Object.entries(options).map(([key, value]) => `export const ${key} = ${JSON.stringify(value)};`);
    return importNatively(`data:text/javascript,${encodeURIComponent(lines.join(''))}`);
  },
};

/** Needs no connection, so a target that was misread never reaches the default server. */
function expectSameServer(client, other) {
  expect(() => client.getRedLock(client.getLock('a'), other.getLock('a'))).toThrow(/on one server/);
}

describe.concurrent('a signal of another class', () => {
  /** `wait(signal)` must not end by itself. `queued()` resolves once it has begun. */
  async function expectAborts(wait, queued) {
    for (const reason of ['enough', undefined]) {
      const expected = reason ?? expect.objectContaining({ name: 'AbortError' });
      const signal = new OtherSignal();
      const failure = failureOf(wait(signal));
      await until(() => signal.listeners.size > 0);
      await queued();
      signal.abort(reason);
      expect([await failure, signal.listeners.size]).toEqual([expected, 0]);
      expect(await failureOf(wait(signal))).toEqual(expected);
    }
  }

  for (const type of allTypes) {
    test(`ends each kind of wait for a ${type.title}`, async ({ client, other, name }) => {
      const lock = type.open(client, name);
      await other.detached(() => type.openRival(other, name).lock());
      for (const wait of [
        (signal) => lock.lock({ signal }),
        (signal) => lock.tryLock({ wait: HOUR, signal }),
        (signal) => lock.withLock(() => {}, { signal }),
      ]) {
        await expectAborts(wait, () => lock.isLocked());
      }
    });
  }

  test('ends each kind of wait for permits', async ({ client, other, name }) => {
    const semaphore = client.getSemaphore(name, 1);
    await other.detached(() => other.getSemaphore(name, 1).acquire());
    for (const wait of [
      (signal) => semaphore.acquire({ signal }),
      (signal) => semaphore.tryAcquire(1, { wait: HOUR, signal }),
      (signal) => semaphore.withPermits(1, () => {}, { signal }),
    ]) {
      await expectAborts(wait, () => semaphore.availablePermits());
    }
  });

  test('ends a wait at a latch or a condition', async ({ client, name }) => {
    const [latch, lock] = [client.getCountDownLatch(`${name}/latch`), client.getLock(name)];
    await latch.trySetCount(1);
    for (const wait of [
      (signal) => latch.await({ signal }),
      (signal) => lock.withLock(() => lock.newCondition().await({ signal })),
    ]) {
      await expectAborts(wait, () => latch.getCount());
    }
  });
});

test.concurrent('a URL of another class names its server, alone or in a list', async ({ other, redis, name }) => {
  for (const target of [new OtherUrl(redis.target), [new OtherUrl(redis.target)]]) {
    await using client = createClient(target);
    expectSameServer(client, other);
    expect(await client.getLock(name).withLock(() => canTake(other.getLock(name)))).toBe(false);
  }
});

describe.concurrent.each(Object.entries(disguises))('options that are %s', (_, disguise) => {
  const expectHour = (left) => expect(left).toSatisfy((time) => time > HOUR - 60_000 && time <= HOUR + 1000);

  test('are read by every type of lock, and by @locked', async ({ client, name }) => {
    const options = await disguise({ lease: HOUR });
    for (const type of allTypes) {
      const lock = type.open(client, `${name}/${type.title}`);
      for (const method of ['lock', 'tryLock']) {
        await lock[method](options);
        expectHour(await lock.remainTimeToLive());
        await lock.unlock();
      }
      expectHour(await lock.withLock(() => lock.remainTimeToLive(), options));
      expectHour(await locked(lock, options)(() => lock.remainTimeToLive(), { kind: 'method' })());
    }
  });

  test('are read by semaphores, latches and conditions', async ({ client, name }) => {
    const semaphore = client.getSemaphore(name, 5);
    const lease = await disguise({ lease: HOUR });
    for (const method of ['acquire', 'tryAcquire'])
      for (const args of [[], [1]]) await semaphore[method](...args, lease);
    const { holders } = await semaphore.withPermits(1, () => client.inspect(name), lease);
    expect(holders).toHaveLength(5);
    for (const { timeLeft } of holders) expectHour(timeLeft);

    const [latch, lock] = [client.getCountDownLatch(`${name}/latch`), client.getLock(`${name}/lock`)];
    const wait = await disguise({ wait: 1 });
    await latch.trySetCount(1);
    expect([await latch.await(wait), await lock.withLock(() => lock.newCondition().await(wait))]).toEqual([
      false,
      false,
    ]);
  });

  test('are read by each factory', async ({ client, other, name }) => {
    const options = await disguise({ owner: 'job-7' });
    for (const factory of ['getLock', 'getFairLock', 'getFencedLock', 'getSpinLock', 'getReadWriteLock']) {
      const open = (each, given) => {
        const made = each[factory](name, given);
        return made.writeLock?.() ?? made;
      };
      await open(client, options).lock();
      await open(other, { owner: 'job-7' }).unlock();
      expect(await open(other).isLocked(), factory).toBe(false);
    }
  });

  test('are read as a target, by createClient and by close', async ({ other, redis, name }) => {
    const target = await disguise({ host: '127.0.0.1', port: redis.server.port });
    const client = createClient(target, await disguise({ label: 'billing' }));
    expectSameServer(client, other);
    await client.getLock(name).lock();
    expect((await other.inspect(name)).holders).toMatchObject([{ label: 'billing' }]);
    await expect(client.close(await disguise({ grace: 'soon' }))).rejects.toThrow(/grace must be a number/);
    await client.close(await disguise({ grace: 0 }));
  });

  test('are read by createMemoryClient', async ({ name }) => {
    await using client = createMemoryClient(await disguise({ label: 'billing' }));
    const { holders } = await client.getLock(name).withLock(() => client.inspect(name));
    expect(holders).toMatchObject([{ label: 'billing' }]);
  });
});
