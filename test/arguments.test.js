import { createClient, TimeUnit } from 'redis-baton';
import { describe, expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { lockTypes } from './support/lock-types.js';
import { canTake } from './support/observers.js';

const test = testOn();

/** What `call` throws or rejects with: either is a fair way to report a bad argument. */
async function errorOf(call) {
  try {
    await call();
  } catch (error) {
    return error;
  }
}

async function expectRefused(call, subject) {
  const error = await errorOf(call);
  expect(error, String(call)).toBeOneOf([expect.any(TypeError), expect.any(RangeError)]);
  expect(error.message, String(call)).toMatch(subject);
}

async function connectionsReceived({ server }) {
  return /total_connections_received:(\d+)/.exec(await server.admin.info('stats'))[1];
}

describe('a bad argument is refused, by name, before anything is sent', () => {
  // A client connects on first use, so one that has not connected has sent nothing.
  const testUnsent = test.extend({
    client: async ({ connect, redis }, use) => {
      const before = await connectionsReceived(redis);
      await use(connect());
      expect(await connectionsReceived(redis)).toBe(before);
    },
  });

  for (const factory of ['getLock', 'getFairLock', 'getReadWriteLock', 'getMultiLock']) {
    testUnsent(`the name given to ${factory}`, async ({ client }) => {
      // The limit is in bytes: the last name has 513 characters.
      for (const name of ['', undefined, null, 42, {}, Symbol('name'), 'x'.repeat(1025), 'é'.repeat(513)]) {
        await expectRefused(() => client[factory](name), /name|member/i);
      }
    });
  }

  testUnsent('the members of a multi-lock', async ({ client }) => {
    await expectRefused(() => client.getMultiLock(), /member/i);
    await expectRefused(() => client.getMultiLock([]), /member/i);
    await expectRefused(() => client.getMultiLock('a', client.getReadWriteLock('b')), /member|name/i);
    await expectRefused(() => client.getMultiLock(Array.from({ length: 10_001 }, (_, i) => `${i}`)), /member/i);
  });

  for (const type of lockTypes) {
    testUnsent(`the arguments of a ${type.title}`, async ({ client, name }) => {
      const lock = type.open(client, name);
      for (const wait of [Number.NaN, '500', true, 5n]) {
        await expectRefused(() => lock.tryLock(wait), /wait/i);
        await expectRefused(() => lock.tryLock({ wait }), /wait/i);
        await expectRefused(() => lock.lock({ wait }), /wait/i);
      }
      for (const lease of [Number.NaN, '500', true, 5n]) {
        await expectRefused(() => lock.tryLock(0, lease), /lease|unit/i);
        await expectRefused(() => lock.lock(lease), /lease/i);
        await expectRefused(() => lock.withLock(() => {}, { lease }), /lease/i);
        await expectRefused(() => lock.extend(lease), /lease/i);
      }
      await expectRefused(() => lock.lock(1e300), /lease/i);
      await expectRefused(() => lock.tryLock(1, 1, 'fortnights'), /unit/i);
      await expectRefused(() => lock.lock(1, 'fortnights'), /unit/i);
      await expectRefused(() => lock.lock({ signal: new AbortController() }), /signal/i);
      await expectRefused(() => lock.withLock('not a function'), /function/i);
    });
  }

  testUnsent('client options', async ({ client, redis }) => {
    for (const [option, values] of Object.entries({
      watchdogTimeout: [Number.NaN, 0, -1, '30000'],
      commandTimeout: [Number.NaN, 0, -1, '3000'],
      prefix: [42],
      reentrant: ['no'],
    })) {
      for (const value of values) {
        await expectRefused(() => createClient(redis.target, { [option]: value }), new RegExp(option));
      }
    }
    await expectRefused(() => createClient(true), /target/i);
    await expectRefused(() => client.close({ grace: Number.NaN }), /grace/i);
    await expectRefused(() => client.detached('not a function'), /function/i);
  });
});

test('a URL in place of the options is not quoted', () => {
  expect(() => createClient(undefined, 'redis://:secret@host')).toThrow(
    /^Options must be an object, not of type String\.$/,
  );
});

describe.concurrent('unusual but valid arguments', () => {
  test('names with any characters are distinct locks', async ({ client, other }) => {
    const names = ['{test}:abc:key', '{}', '}', '{', 'a b', 'a\nb', 'a\0b', '*', '"\\', '鍵🔒', '0', '__proto__'];
    names.push('x'.repeat(1024));
    for (const name of names) expect(await client.getLock(name).tryLock(), name).toBe(true);

    const waiters = names.map((name) => other.getLock(name).withLock(() => name, { wait: 10_000 }));
    for (const name of names) expect(await canTake(other.getFairLock(name)), name).toBe(false);
    for (const name of names) await client.getLock(name).unlock();
    expect(await Promise.all(waiters)).toEqual(names);
  });

  test('every TimeUnit scales a lease', async ({ client, name }) => {
    const day = 86_400_000;
    const lock = client.getLock(name);
    for (const [unit, count] of Object.entries({
      NANOSECONDS: day * 1e6,
      MICROSECONDS: day * 1e3,
      MILLISECONDS: day,
      SECONDS: 86_400,
      MINUTES: 1440,
      HOURS: 24,
      DAYS: 1,
    })) {
      await lock.lock(count, TimeUnit[unit]);
      expect(Math.abs((await lock.remainTimeToLive()) - day), unit).toBeLessThan(5000);
      await lock.unlock();
    }
  });

  test('a lease beyond the range of a timer does not end early', async ({ client, other, name }) => {
    const hold = await client.getLock(name).lock(365, TimeUnit.DAYS);
    const { signal } = hold;
    expect(await other.getLock(name).tryLock(50)).toBe(false);
    expect([hold.isValid(), signal.aborted]).toEqual([true, false]);
  });

  test('a lease under a millisecond is fixed, not rounded down to renewed', async ({ client, other, name }) => {
    await client.getLock(name).lock(0.2);
    expect(await other.getLock(name).tryLock(5000)).toBe(true);
  });
});
