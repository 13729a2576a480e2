import { BatonError, KeyClashError } from 'redis-baton';
import { expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { failureOf } from './support/waiting.js';

const test = testOn().concurrent;
const keyOf = (name) => `baton:{${name}}`;

for (const [kind, [command, ...contents]] of Object.entries({
  string: ['set', 'precious'],
  list: ['rpush', 'precious'],
  hash: ['hset', 'precious', 'data'],
})) {
  test(`someone else's ${kind} is reported and never changed`, async ({ client, redis, name }) => {
    const { admin } = redis.server;
    const key = keyOf(name);
    await admin[command](key, ...contents);
    const before = await admin.dumpBuffer(key);

    const locks = [
      client.getLock(name),
      client.getFairLock(name),
      client.getReadWriteLock(name).readLock(),
      client.getMultiLock(name),
    ];
    for (const lock of locks) {
      for (const method of ['tryLock', 'lock', 'isLocked', 'remainTimeToLive', 'forceUnlock']) {
        const error = await failureOf(lock[method]());
        expect(error, method).toBeInstanceOf(KeyClashError);
        expect(error).toBeInstanceOf(BatonError);
        expect(error).toMatchObject({ code: 'KEY_CLASH', lockName: name });
      }
    }
    expect(await admin.dumpBuffer(key)).toEqual(before);
    expect(await admin.pttl(key)).toBe(-1);
  });
}

test('a clash does not fail other calls of the same tick', async ({ client, redis, name }) => {
  await redis.server.admin.set(keyOf(`${name}:b`), 'precious');
  const outcomes = await Promise.allSettled(['a', 'b', 'c'].map((each) => client.getLock(`${name}:${each}`).tryLock()));
  expect(outcomes).toMatchObject([{ value: true }, { reason: expect.any(KeyClashError) }, { value: true }]);
});

test('a multi-lock with a clashing member takes none', async ({ client, redis, name }) => {
  const [a, b] = [`${name}:a`, `${name}:b`];
  await redis.server.admin.set(keyOf(b), 'precious');
  expect(await failureOf(client.getMultiLock(a, b).lock())).toMatchObject({ code: 'KEY_CLASH', lockName: b });
  expect(await client.getLock(a).isLocked()).toBe(false);
});

test('a release leaves alone a key that replaced the lock', async ({ client, redis, name }) => {
  const hold = await client.getLock(name).lock();
  await redis.server.admin.set(keyOf(name), 'precious');
  await expect(hold.release()).rejects.toThrow(BatonError);
  expect(await redis.server.admin.get(keyOf(name))).toBe('precious');
});
