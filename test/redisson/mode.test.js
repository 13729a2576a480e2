// What Redisson mode promises without Java. test/interop runs it against the real Redisson.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createClient, KeyClashError, LockLostError } from 'redis-baton';
import { describe, expect, onTestFinished } from 'vitest';
import { cluster, standalone } from '../support/deployments.js';
import { testOn } from '../support/fixtures.js';
import { canTake, recordEvents } from '../support/observers.js';
import { HOST } from '../support/server.js';
import { hasShardChannels } from '../support/topologies/statistics.js';
import { failureOf, until } from '../support/waiting.js';

const MINUTE = 60_000;
const STRAY_BRACES = ['}', 'a}b', '{', 'a{b', '{}', '}{'];
const inRedissonMode = (deployment) => ({
  start: async () => ({ ...(await deployment.start()), options: { redisson: true } }),
});

const TYPES = {
  plain: (client, name) => client.getLock(name),
  fair: (client, name) => client.getFairLock(name),
  write: (client, name) => client.getReadWriteLock(name).writeLock(),
  fenced: (client, name) => client.getFencedLock(name),
  read: (client, name) => client.getReadWriteLock(name).readLock(),
};

function connectTo(target) {
  const client = createClient(target, { redisson: true });
  onTestFinished(() => client.close({ grace: 0 }));
  return client;
}

/** Records a holder as Java's `lock()` does, and resolves to its field. */
async function holdAsJava(admin, name) {
  const field = `${randomUUID()}:1`;
  await admin.multi().hset(name, field, 1).pexpire(name, MINUTE).exec();
  return field;
}

async function expectHandOff(client, other, name, type) {
  const hold = await TYPES[type](client, name).lock();
  const rival = TYPES[type === 'read' ? 'write' : type](other, name);
  expect(await canTake(rival), `${type} ${name}`).toBe(false);
  const waiting = rival.lock({ wait: 10_000 });
  await rival.isLocked();
  await hold.release();
  await (await waiting).release();
}

async function namesListed(client, pattern) {
  const names = [];
  for await (const { name } of client.list(pattern)) names.push(name);
  return names.sort();
}

async function expectDocumentedAclIsEnough(servers, moreRules) {
  const page = readFileSync(new URL('../../docs/redisson.md', import.meta.url), 'utf8');
  for (const rule of moreRules) expect(page).toContain(rule);
  const rules = /ACL SETUSER baton (.*)/.exec(page)[1].split(' ');
  const onAll = (...command) => Promise.all(servers.map(({ admin }) => admin.call(...command)));
  await onAll('ACL', 'SETUSER', 'baton', ...rules, ...moreRules);
  const [client, other] = [0, 1].map(() => connectTo(`redis://baton:password@${HOST}:${servers[0].port}`));
  const errors = [client, other].map((each) => recordEvents(each, 'error'));

  for (const type of Object.keys(TYPES)) await expectHandOff(client, other, `jobs:${type}`, type);

  // Only a wait for a Java holder touches Java's fair queue. Every node but the key's primary refuses these.
  const onPrimary = (task) => Promise.any(servers.map(({ admin }) => task(admin)));
  await onPrimary((admin) => holdAsJava(admin, 'jobs:java'));
  const waiting = client.getFairLock('jobs:java').lock();
  await until(() => onPrimary((admin) => admin.exists('redisson_lock_queue:{jobs:java}')));
  expect(await namesListed(other, 'jobs:java')).toEqual(['jobs:java']);
  expect(await other.getLock('jobs:java').forceUnlock()).toBe(true);
  await (await waiting).release();

  const denied = async () => (await onAll('ACL', 'LOG')).flat().map((entry) => entry[entry.indexOf('object') + 1]);
  const subscriptions = async () => (await onAll('PUBSUB', 'CHANNELS', 'redisson_*jobs:*')).flat();
  await until(async () => (await subscriptions()).length === 0);
  // Baton asks any server whether it is a Cluster node, and takes a refusal for a no.
  expect((await denied()).filter((command) => !command.startsWith('cluster'))).toEqual([]);
  expect(errors.flat()).toEqual([]);
}

describe('on one server', () => {
  const test = testOn(inRedissonMode(standalone));

  test('types that Redisson stores differently refuse', ({ client, name }) => {
    for (const open of [
      () => client.getSemaphore(name, 2),
      () => client.getCountDownLatch(name),
      () => client.getSpinLock(name),
    ]) {
      expect(open).toThrow(TypeError);
      expect(open).toThrow(/cannot be shared with Redisson/);
    }
  });

  test('a prefix with a hash tag is refused', ({ connect }) => {
    expect(() => connect({ prefix: '{locks}:' })).toThrow(RangeError);
  });

  test.for([
    ['a string', 'SET', 'text'],
    ['a list', 'RPUSH', 'item'],
    ['a sorted set', 'ZADD', 1, 'item'],
    ['a hash of one count', 'HSET', 'visits', 1],
    ['a hash of counts', 'HSET', 'user:1', 1, 'user:2', 1],
    ['a hash with only a mode', 'HSET', 'mode', 'read'],
    ['a hash with a mode and more', 'HSET', 'mode', 'read', 'theme', 'dark'],
  ])('%s under the name is left alone', async ([, command, ...args], { client, redis, name }) => {
    const { admin } = redis.server;
    await admin.call(command, name, ...args);
    const before = await admin.dumpBuffer(name);
    for (const expires of [false, true]) {
      if (expires) await admin.pexpire(name, 10 * MINUTE);
      for (const open of Object.values(TYPES)) {
        const lock = open(client, name);
        await expect(lock.tryLock()).rejects.toThrow(KeyClashError);
        await expect(lock.lock()).rejects.toThrow(KeyClashError);
        await expect(lock.forceUnlock()).rejects.toThrow(KeyClashError);
      }
      expect(await admin.dumpBuffer(name)).toEqual(before);
      expect(Math.ceil((await admin.pttl(name)) / MINUTE)).toBe(expires ? 10 : -0);
      expect(await redis.keysOf(name)).toEqual([name]);
    }
  });

  test("an expiring counter with a lock's shape is not forced open", async ({ client, redis, name }) => {
    const { admin } = redis.server;
    await admin.multi().hset(name, 'user:1', 5).pexpire(name, MINUTE).exec();
    await expect(client.getLock(name).forceUnlock()).rejects.toThrow(KeyClashError);
    expect(await admin.hgetall(name)).toEqual({ 'user:1': '5' });
  });

  test.for(Object.keys(TYPES))(
    'data written over a held %s lock survives its release',
    async (type, { client, redis, name }) => {
      const { admin } = redis.server;
      const hold = await TYPES[type](client, name).lock();
      await admin.set(name, 'data');
      expect([KeyClashError, LockLostError]).toContain((await failureOf(hold.release())).constructor);
      expect([await admin.get(name), await admin.pttl(name)]).toEqual(['data', -1]);
    },
  );

  test.for(STRAY_BRACES)('every type takes %j', async (name, { client, other }) => {
    for (const type of Object.keys(TYPES)) await expectHandOff(client, other, name, type);
  });

  test('an ioredis keyPrefix is part of the name', async ({ client, redis, name }) => {
    const prefixed = connectTo({ host: HOST, port: redis.server.port, keyPrefix: 'app:' });
    await prefixed.getFencedLock(name).withLock(async ({ token }) => {
      expect(await redis.server.admin.type(`app:${name}`)).toBe('hash');
      expect(await redis.server.admin.get(`redisson_lock_token:{app:${name}}`)).toBe(String(token));
      expect(await canTake(client.getLock(`app:${name}`))).toBe(false);
      expect(await canTake(client.getLock(name))).toBe(true);
      expect(await namesListed(prefixed)).toEqual([name]);
    });
  });

  test('clients with different prefixes still exclude each other', async ({ client, connect, name }) => {
    const other = connect({ prefix: 'other:' });
    for (const type of Object.keys(TYPES)) await expectHandOff(client, other, `${name}:${type}`, type);
  });

  test("inspect shows Java's holders, and list only what Node uses", async ({ connect, redis, name }) => {
    const client = connect({ label: 'billing' });
    const [ours, theirs] = [`${name}:node`, `${name}:java`];
    const field = await holdAsJava(redis.server.admin, theirs);
    await client.getLock(ours).lock();
    expect(await client.inspect(ours)).toMatchObject({ type: 'lock', holders: [{ label: 'billing' }] });
    const { holders } = await client.inspect(theirs);
    expect(holders).toMatchObject([{ mode: 'exclusive', label: `Redisson ${field}` }]);
    expect(holders[0].timeLeft).toBeGreaterThan(MINUTE / 2);
    expect(await namesListed(client, `${name}:*`)).toEqual([ours]);
  });

  test('the documented ACL is enough', ({ redis }) => expectDocumentedAclIsEnough([redis.server], []));
});

describe('on a Cluster', () => {
  const test = testOn(inRedissonMode(cluster));

  test.for(['{a}', 'x{a}y{b}', '{{a}}', 'a b\n', 'замок', '*[?'])(
    'every type takes %j',
    async (name, { client, other }) => {
      for (const type of Object.keys(TYPES)) await expectHandOff(client, other, name, type);
    },
  );

  test.for(STRAY_BRACES)(
    '%j, which has no tag, is refused, and holds up no other call',
    async (odd, { client, name }) => {
      for (const open of Object.values(TYPES)) {
        const [error, taken] = await Promise.all([failureOf(open(client, odd).lock()), canTake(open(client, name))]);
        expect(error).toMatchObject({ code: 'CONNECTION', message: expect.stringContaining('must form a hash tag') });
        expect(taken).toBe(true);
      }
    },
  );

  test('list finds names on every shard, with or without a tag', async ({ client, name }) => {
    const names = ['1', '2', '3', '4', '5', '6', '{a}', '{b}c'].map((end) => `${name}:${end}`);
    for (const each of names) await client.getLock(each).lock();
    expect(await namesListed(client, `${name}:*`)).toEqual(names);
  });

  test('the documented ACL is enough', async ({ redis: { servers } }) => {
    const sharded = (await hasShardChannels(servers[0])) ? ['+ssubscribe', '+sunsubscribe', '+spublish'] : [];
    await expectDocumentedAclIsEnough(servers, ['+cluster|slots', '+cluster|nodes', '+asking', ...sharded]);
  });
});

describe.concurrent("what Java's waiters depend on", () => {
  const test = testOn(inRedissonMode(standalone));

  test('a long read lease that is released leaves the hash to the shorter one', async ({
    client,
    other,
    redis,
    name,
  }) => {
    const long = await TYPES.read(client, name).lock(60 * MINUTE);
    await TYPES.read(other, name).lock(MINUTE);
    await long.release();
    expect(await redis.server.admin.pttl(name)).toBeLessThanOrEqual(MINUTE + 1);
  });

  test('a hand-off to a shorter lease is announced', async ({ client, other, redis, name }) => {
    const long = await client.getLock(name).lock(60 * MINUTE);
    const next = other.getLock(name).lock(10_000);
    await until(async () => (await client.inspect(name)).waiters.length > 0);
    // A pattern is not counted as a Java waiter, so the lock is handed on rather than offered.
    const listener = redis.server.admin.duplicate();
    const heard = [];
    listener.on('pmessage', (_pattern, _channel, message) => heard.push(message));
    await listener.psubscribe(`redisson_lock__channel:{${name}}`);
    await long.release();
    await next;
    await until(() => heard.length > 0);
    listener.disconnect();
    expect(heard).toEqual(['0']);
  });

  test('a reader does not join data that looks like a read lock', async ({ client, redis, name }) => {
    const data = { mode: 'read', 'doc:1': '3' };
    await redis.server.admin.multi().hset(name, data).pexpire(name, MINUTE).exec();
    expect(await TYPES.read(client, name).tryLock()).toBe(false);
    expect(await redis.server.admin.hgetall(name)).toEqual(data);
  });

  test('`x` stays subscribed when `{x}`, which has the same channels, is done', async ({ client, redis, name }) => {
    const listeners = async (channel) => (await redis.server.admin.pubsub('NUMSUB', channel))[1];
    await client.getLock(name).lock();
    const tagged = await client.getLock(`{${name}}`).lock();
    await until(async () => (await listeners(`baton:redisson:={${name}}}`)) === 1);
    await tagged.release();
    await until(async () => (await listeners(`baton:redisson:={${name}}}`)) === 0);
    expect(await listeners(`redisson_lock__channel:{${name}}`)).toBe(1);
  });
});
