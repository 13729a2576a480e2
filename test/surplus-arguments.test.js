// An argument that was ignored would leave its caller believing that it had an effect.
import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { Client, createClient, locked, TimeUnit } from 'redis-baton';
import { createMemoryClient } from 'redis-baton/testing';
import { describe, expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { allTypes } from './support/lock-types.js';
import { failureOf } from './support/waiting.js';

const test = testOn();
const { SECONDS } = TimeUnit;
const work = () => {};
const SURPLUS = ['one more', 0, false, null, {}];

/** For each interface, each method's longest forms of call. */
const calls = {
  Lock: {
    tryLock: [[0, 60, SECONDS], [0, SECONDS], [{ wait: 0 }]],
    lock: [[60, SECONDS], [{ wait: 5000 }]],
    withLock: [[work, {}]],
    unlock: [[]],
    extend: [[60, SECONDS]],
    isHeld: [[]],
    getHoldCount: [[]],
    currentHold: [[]],
    isLocked: [[]],
    remainTimeToLive: [[]],
    forceUnlock: [[]],
    newCondition: [['ready']],
  },
  Hold: { isValid: [[]], release: [[]], extend: [[60, SECONDS]], run: [[work]] },
  ReadWriteLock: { readLock: [[]], writeLock: [[]] },
  Condition: { await: [[0, SECONDS], [{ wait: 0 }]], signal: [[]], signalAll: [[]] },
  Semaphore: {
    acquire: [[1, {}], [{}]],
    tryAcquire: [[1, {}], [{}]],
    withPermits: [[1, work, {}]],
    availablePermits: [[]],
  },
  CountDownLatch: {
    trySetCount: [[1]],
    countDown: [[]],
    await: [[0, SECONDS], [{ wait: 0 }]],
    getCount: [[]],
    delete: [[]],
  },
  Client: {
    getLock: [['a', {}]],
    getFairLock: [['a', {}]],
    getFencedLock: [['a', {}]],
    getReadWriteLock: [['a', {}]],
    getSpinLock: [['a', {}]],
    // These take any number of members, so they have no surplus.
    getMultiLock: [],
    getRedLock: [],
    getSemaphore: [['a', 1]],
    getCountDownLatch: [['a']],
    inspect: [['a']],
    list: [['*']],
    describeServers: [[]],
    detached: [[work]],
    close: [[{}]],
  },
};

const formsOf = (methods) => Object.entries(methods).flatMap(([method, forms]) => forms.map((args) => [method, args]));

async function expectSurplusRefused(call, args, what) {
  for (const surplus of SURPLUS) {
    for (const tail of [[surplus], [undefined, surplus]]) {
      const outcome = await (async () => await call(...args, ...tail))().catch((error) => error);
      expect(outcome, `${what} of ${inspect([...args, ...tail])}`).toBeInstanceOf(TypeError);
    }
  }
}

/** Each of `methods` of `subject` refuses a surplus argument, and leaves `hold`, if there is one, standing. */
async function expectAllRefuse(subject, methods, hold) {
  for (const [method, args] of formsOf(methods)) {
    await expectSurplusRefused((...given) => subject[method](...given), args, method);
  }
  if (hold) await hold.extend(60_000);
}

test.for([
  ['locks/lock', ['Lock', 'ReadWriteLock', 'Condition']],
  ['locks/semaphore', ['Semaphore']],
  ['locks/latch', ['CountDownLatch']],
  ['ownership/hold', ['Hold']],
  ['client', ['Client']],
])('the calls listed here cover every method that %s.d.ts declares', ([file, names]) => {
  const types = readFileSync(new URL(`../dist/esm/${file}.d.ts`, import.meta.url), 'utf8');
  for (const name of names) {
    const [body] = types.match(new RegExp(`^export (?:interface|declare class) ${name}\\b.*?^}`, 'ms'));
    const methods = new Set(Array.from(body.matchAll(/^ {4}(?!constructor)(\w+)[<(]/gm), ([, method]) => method));
    expect(Object.keys(calls[name]).sort(), name).toEqual([...methods].sort());
  }
});

describe.concurrent.each(allTypes)('a $title', (type) => {
  test('refuses a surplus argument while it is free, and takes nothing', async ({ client, name }) => {
    const lock = type.open(client, name);
    await expectAllRefuse(lock, calls.Lock);
    expect(await lock.isLocked()).toBe(false);
  });

  test('refuses one while it is held, as does its hold', async ({ client, name }) => {
    const lock = type.open(client, name);
    const hold = await lock.lock();
    await expectAllRefuse(lock, calls.Lock, hold);
    await expectAllRefuse(hold, calls.Hold, hold);
    expect(lock.getHoldCount()).toBe(1);
  });

  test('takes a trailing undefined, as does its hold', async ({ client, name }) => {
    const lock = type.open(client, name);
    const { newCondition: _, ...methods } = calls.Lock;
    for (const [kind, forms] of Object.entries({ lock: formsOf(methods), hold: formsOf(calls.Hold) })) {
      for (const [method, args] of forms) {
        const fresh = type.open(client, `${name}/${kind}/${method}/${args.length}`);
        const hold = await fresh.lock();
        await { lock: fresh, hold }[kind][method](...args, undefined, undefined);
        const ends = ['unlock', 'release', 'forceUnlock', ...(type.namedOwner ? ['withLock'] : [])].includes(method);
        if (!type.majority) expect(await fresh.isLocked(), method).toBe(!ends);
      }
    }
    expect(await lock.tryLock(undefined, undefined, undefined, undefined)).toBe(true);
  });
});

describe.concurrent.each([
  ['ReadWriteLock', (client, name) => client.getReadWriteLock(name)],
  ['Semaphore', (client, name) => client.getSemaphore(name, 10)],
  ['CountDownLatch', (client, name) => client.getCountDownLatch(name)],
  ['Client', (client) => client],
])('a %s', (kind, open) => {
  test('refuses a surplus argument, and changes nothing', async ({ client, redis, name }) => {
    await expectAllRefuse(open(client, name), calls[kind]);
    expect(await redis.keysOf(name)).toEqual([]);
    expect(await client.getLock(name).tryLock()).toBe(true);
  });

  test('takes a trailing undefined', async ({ client, name }) => {
    const subject = open(client, name);
    for (const [method, args] of formsOf(calls[kind])) {
      const call = async () => await subject[method](...args, undefined, undefined);
      await expect(call(), method).resolves.not.toBeInstanceOf(Error);
    }
  });
});

describe.concurrent('the rest', () => {
  test('a hold of permits refuses a surplus argument', async ({ client, name }) => {
    const hold = await client.getSemaphore(name, 2).acquire();
    await expectAllRefuse(hold, calls.Hold, hold);
  });

  test('a condition refuses one, and takes a trailing undefined', async ({ client, name }) => {
    const lock = client.getLock(name);
    const hold = await lock.lock();
    const condition = lock.newCondition('ready', undefined);
    await expectAllRefuse(condition, calls.Condition, hold);
    const results = [];
    for (const [method, args] of formsOf(calls.Condition)) results.push(await condition[method](...args, undefined));
    expect(results).toEqual([false, false, undefined, undefined]);
  });

  test('options are not taken for a member of a group', async ({ client }) => {
    const members = [client.getLock('a'), client.getLock('b')];
    for (const method of ['getMultiLock', 'getRedLock']) {
      expect(await failureOf((async () => client[method](members, { fenced: true }))())).toBeInstanceOf(TypeError);
    }
  });

  test('the exported functions refuse one, and take a trailing undefined', async ({ client, redis }) => {
    for (const [what, [call, ...args]] of Object.entries({
      createClient: [createClient, redis.target, {}],
      'new Client': [(...given) => new Client(...given), redis.target, {}],
      createMemoryClient: [createMemoryClient, {}],
      locked: [locked, client.getLock('a'), {}],
    })) {
      await expectSurplusRefused(call, args, what);
      expect(() => call(...args, undefined), what).not.toThrow();
    }
  });
});
