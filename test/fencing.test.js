import { LockLostError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { isScript, LONG, ownServer, reconnected, testWithProxy } from './support/faults.js';
import { run } from './support/processes.js';
import { abortOf, inParallel, until } from './support/waiting.js';

const test = testWithProxy().extend({
  run,
  lock: async ({ client, name }, use) => use(client.getFencedLock(name)),
  rival: async ({ other, name }, use) => use(other.getFencedLock(name)),
});

const HOUR = 3_600_000;
const fenced = { fenced: true };

const nextToken = (lock) => lock.withLock(({ token }) => token);

function expectRising(tokens) {
  expect(tokens.filter((token) => !Number.isSafeInteger(token))).toEqual([]);
  expect(tokens).toEqual([...new Set(tokens)].sort((a, b) => a - b));
}

describe.concurrent('a token', () => {
  test('rises with every grant, through any kind of fenced lock', async ({ client, other, name }) => {
    const locks = [client, other].flatMap((each) => [
      each.getFencedLock(name),
      each.getLock(name, fenced),
      each.getFairLock(name, fenced),
      each.getReadWriteLock(name, fenced).writeLock(),
    ]);
    const tokens = [];
    for (const lock of locks) tokens.push(await nextToken(lock));
    await inParallel(400, (index) => locks[index % locks.length].withLock(({ token }) => tokens.push(token)));
    expectRising(tokens);
  });

  test('rises when tasks of one client pass the lock, among unfenced ones', async ({ client, lock, name }) => {
    const locks = [lock, lock, client.getLock(name)];
    const seen = [[], []];
    await inParallel(300, (index) => locks[index % 3].withLock(({ token }) => seen[index % 3 < 2 ? 0 : 1].push(token)));
    expectRising(seen[0]);
    expect(seen[1]).toEqual(Array(100).fill(undefined));
  });

  test("is the server's time in microseconds", async ({ lock, redis }) => {
    const now = async () => {
      const [seconds, micros] = await redis.server.admin.time();
      return seconds * 1e6 + Number(micros);
    };
    expectRising([await now(), await nextToken(lock), await now()]);
  });

  test('is missing from unfenced, read, multi and RedLock holds', async ({ client, lock, name }) => {
    const members = () => [lock, client.getFencedLock(`${name}/b`), client.getFencedLock(`${name}/c`)];
    await nextToken(lock);
    for (const each of [
      client.getLock(name),
      client.getLock(name, { fenced: false }),
      client.getReadWriteLock(name, fenced).readLock(),
      client.getMultiLock(members()),
      client.getRedLock(members()),
    ]) {
      expect(await nextToken(each)).toBe(undefined);
    }
    const pair = client.getReadWriteLock(name, fenced);
    expect(await pair.writeLock().withLock(() => nextToken(pair.readLock()))).toBe(undefined);
  });

  test('stays the same on re-entry and extension', async ({ lock }) => {
    await lock.tryLock();
    const { token } = lock.currentHold();
    await lock.extend(LONG);
    expect(token).toBeTypeOf('number');
    expect([(await lock.lock(2 * LONG)).token, await nextToken(lock)]).toEqual([token, token]);
  });

  test('is given to a fenced re-entry into a plain hold', async ({ client, lock, rival, name }) => {
    const before = await nextToken(rival);
    const [first, second] = await client
      .getLock(name)
      .withLock(async () => [await nextToken(lock), await nextToken(lock)]);
    expect(second).toBe(first);
    expectRising([before, first, await nextToken(rival)]);
  });

  test('is new after a wait on a condition, at every level', async ({ lock, rival }) => {
    const [outer, inner] = [await lock.lock(), await lock.lock()];
    const before = outer.token;
    const between = rival.withLock(({ token }) =>
      rival
        .newCondition()
        .signal()
        .then(() => token),
    );
    await lock.newCondition().await();
    const signalled = outer.token;
    await lock.newCondition().await(10);
    expectRising([before, await between, signalled, outer.token]);
    expect(inner.token).toBe(outer.token);
  });

  test('rises after an expiry and after forceUnlock, and a lost hold keeps its own', async ({ lock, rival }) => {
    const lapsed = await lock.lock(500);
    const { token } = lapsed;
    const forced = await rival.lock();
    await lock.forceUnlock();
    expect(await abortOf(forced.signal)).toBeInstanceOf(LockLostError);
    expectRising([token, forced.token, await nextToken(rival)]);
    expect(lapsed.token).toBe(token);
  });

  test('keeps the key for an hour, through unfenced use, with the lock free', async ({ client, lock, redis, name }) => {
    await nextToken(lock);
    await client.getLock(name).withLock(() => {});
    const [key] = await redis.keysOf(name);
    const ttl = await redis.server.admin.pttl(key);
    expect(ttl).toBeGreaterThan(HOUR - 60_000);
    expect(ttl).toBeLessThanOrEqual(HOUR + 1000);
    const unused = client.getLock(`${name}/unused`);
    expect([await lock.isLocked(), await lock.forceUnlock()]).toEqual([false, false]);
    expect(await lock.remainTimeToLive()).toBe(await unused.remainTimeToLive());
    await lock.lock(5000);
    expect(await lock.remainTimeToLive()).toBeLessThanOrEqual(5000);
  });

  test('is asked for with true or false only', ({ client, name }) => {
    for (const factory of ['getLock', 'getFairLock', 'getReadWriteLock']) {
      expect(() => client[factory](name, { fenced: 'yes' })).toThrow(TypeError);
    }
    expect(() => client.getSpinLock(name, fenced)).toThrow(/fenced/);
  });
});

describe.concurrent('tokens rise', () => {
  test('across three processes', async ({ run, redis, name }) => {
    const { admin } = redis.server;
    const workers = [1, 2, 3].map(() => run('tokens', name));
    for (const worker of workers) expect(await worker.nextLine()).toBe('ready');
    await admin.rpush(`start:${name}`, 1, 2, 3);
    expect(await Promise.all(workers.map((worker) => worker.exitCode))).toEqual([0, 0, 0]);
    const tokens = await admin.lrange(`tokens:${name}`, 0, -1);
    expect(tokens).toHaveLength(300);
    expectRising(tokens.map(Number));
  });

  test('when the reply with the token is lost', async ({ lock, rival, proxy }) => {
    const before = await nextToken(lock);
    proxy.onNext(isScript, (link) => link.cutAtReply());
    expectRising([before, await nextToken(lock), await nextToken(rival)]);
  });

  test('when the message with the token is lost', async ({ lock, rival, proxy }) => {
    const first = await rival.lock();
    const second = nextToken(lock);
    await lock.isLocked();
    await until(() => proxy.links().some((link) => link.subscribed));
    for (const link of proxy.links()) if (link.subscribed) link.swallow();
    await first.release();
    expectRising([first.token, await second, await nextToken(rival)]);
  });

  test.extend({ redis: ownServer })('after FLUSHALL and after a restart', async ({ lock, rival, redis }) => {
    const flushed = await lock.lock();
    await redis.server.admin.flushall();
    const second = await nextToken(rival);
    await redis.server.restart();
    await reconnected(rival);
    expectRising([flushed.token, second, await nextToken(rival)]);
  });
});
