import { hostname } from 'node:os';
import { createClient, KeyClashError } from 'redis-baton';
import { describe, expect, onTestFinished } from 'vitest';
import { cluster, standalone } from './support/deployments.js';
import { testOn } from './support/fixtures.js';
import { inParallel, until } from './support/waiting.js';

const ODD_NAMES = [
  'a*',
  'a?',
  'ab',
  '[a]',
  'a\\',
  '{x}',
  '}',
  '{',
  'a}b',
  'two words',
  'line\nbreak',
  '"q"/\0',
  '锁🔒',
];

async function namesIn(listing) {
  const names = [];
  for await (const { name } of listing) names.push(name);
  return names.sort();
}

const holdAll = (client, names) => Promise.all(names.map((name) => client.getLock(name).lock()));
const labelsOf = (requests) => requests.map(({ label }) => label);

/** Starts a wait that the test's end will reject, and resolves once Redis shows one more waiter. */
async function enqueue(client, name, wait) {
  const before = (await client.inspect(name)).waiters.length;
  client.detached(wait).catch(() => {});
  await until(async () => (await client.inspect(name)).waiters.length > before);
}

function open(target, options) {
  const client = createClient(target, options);
  onTestFinished(() => client.close({ grace: 0 }));
  return client;
}

describe('inspect', () => {
  const test = testOn();

  test('shows an unused name and a released fenced lock as free', async ({ client, name }) => {
    const free = { name, type: 'free', holders: [], waiters: [] };
    expect(await client.inspect(name)).toStrictEqual(free);
    await client.getFencedLock(name).withLock(() => {});
    expect(await client.inspect(name)).toStrictEqual(free);
    expect(await namesIn(client.list(name))).toEqual([]);
  });

  test('shows a lone holder and changes nothing', async ({ client, other, name, redis }) => {
    const began = Date.now();
    await client.getLock(name).lock({ lease: 20_000 });
    const stored = () => redis.server.admin.dumpBuffer(`baton:{${name}}`);
    const before = await stored();

    await until(async () => (await other.inspect(name)).holders[0].heldFor >= 30);
    const [{ heldFor, timeLeft, ...who }] = (await other.inspect(name)).holders;

    const [host, pid] = [hostname(), process.pid];
    expect(who).toStrictEqual({ mode: 'exclusive', label: `${host}:${pid}`, host, pid });
    expect(heldFor).toBeLessThanOrEqual(Date.now() - began + 1);
    expect(Math.abs(heldFor + timeLeft - 20_000)).toBeLessThan(100);
    expect(await stored()).toEqual(before);
  });

  test('keeps an odd label, an owner and every digit of a token', async ({ connect, other, name }) => {
    const [label, owner] = [' a  "b"\n\\ 锁 ', 'job 7\n'];
    const { token } = await connect({ label }).getFencedLock(name, { owner }).lock();
    expect((await other.inspect(name)).holders).toMatchObject([{ label, owner, token, pid: process.pid }]);
  });

  test('shows the queue in order, without those who left, as it moves up', async ({ connect, client, name }) => {
    const pair = (label) => connect({ label }).getReadWriteLock(name);
    const first = await pair('first').writeLock().lock();
    const leaving = new AbortController();
    await enqueue(client, name, () => pair('r1').readLock().lock());
    await enqueue(client, name, () => pair('gone').writeLock().lock({ signal: leaving.signal }));
    await enqueue(client, name, () => pair('r2').readLock().lock());
    await enqueue(client, name, () => pair('w').writeLock().lock());
    leaving.abort();
    await until(async () => (await client.inspect(name)).waiters.length === 3);

    const { waiters } = await client.inspect(name);
    expect(waiters.map(({ label, mode }) => `${label} ${mode}`)).toEqual(['r1 read', 'r2 read', 'w exclusive']);
    expect(waiters[0].waited).toBeGreaterThan(waiters[2].waited);

    const released = Date.now();
    await first.release();
    const after = await client.inspect(name);
    expect([labelsOf(after.holders), labelsOf(after.waiters)]).toEqual([['r1', 'r2'], ['w']]);
    expect(after.holders[0].heldFor).toBeLessThanOrEqual(Date.now() - released + 1);
  });

  test('hides a holder whose lease has run out', async ({ connect, client, name }) => {
    await connect({ label: 'stays' }).getReadWriteLock(name).readLock().lock();
    await connect({ label: 'lapses' }).getReadWriteLock(name).readLock().lock({ lease: 150 });
    await expect.poll(async () => labelsOf((await client.inspect(name)).holders)).toEqual(['stays']);
  });

  test('does not restart heldFor when the lease is extended', async ({ client, name }) => {
    const hold = await client.getLock(name).lock({ lease: 5000 });
    await until(async () => (await client.inspect(name)).holders[0].heldFor >= 60);
    await hold.extend(60_000);
    const [{ heldFor, timeLeft }] = (await client.inspect(name)).holders;
    expect(heldFor).toBeGreaterThanOrEqual(60);
    expect(timeLeft).toBeGreaterThan(50_000);
  });

  test.for([1, 3, 1e9])('shows all %i permits of a semaphore as held', async (permits, { client, other, name }) => {
    await client.getSemaphore(name, permits).acquire(permits);
    const full = { type: 'semaphore', permits, holders: [{ mode: 'permits', permits }] };
    expect(await other.inspect(name)).toMatchObject(full);
    await enqueue(other, name, () => other.getSemaphore(name, permits).acquire(1));
    expect(await other.inspect(name)).toMatchObject({ ...full, waiters: [{ mode: 'permits', permits: 1 }] });
  });

  test('shows a latch until it opens', async ({ client, other, name }) => {
    const latch = client.getCountDownLatch(name);
    await latch.trySetCount(1);
    await enqueue(other, name, () => other.getCountDownLatch(name).await());
    expect(await client.inspect(name)).toMatchObject({ type: 'latch', count: 1, holders: [], waiters: [{}] });
    await latch.countDown();
    await expect.poll(async () => (await client.inspect(name)).type).toBe('free');
  });

  test('shows those at a condition behind the queue', async ({ connect, client, other, name }) => {
    const lock = client.getLock(name);
    await enqueue(client, name, () => lock.withLock(() => lock.newCondition('not: empty').await()));
    await other.getLock(name).lock();
    await enqueue(client, name, () => connect().getLock(name).lock());
    expect((await other.inspect(name)).waiters.map(({ condition }) => condition)).toEqual([undefined, 'not: empty']);
  });

  test('rejects bad arguments, and every question once the client is closed', async ({ client }) => {
    for (const bad of ['', 7, null]) {
      await expect(client.inspect(bad)).rejects.toThrow(/name/);
      await expect(async () => await namesIn(client.list(bad))).rejects.toThrow(/pattern/);
    }
    await client.close();
    for (const ask of [() => client.inspect('a'), () => namesIn(client.list()), () => client.describeServers()]) {
      await expect(ask()).rejects.toMatchObject({ code: 'CLIENT_CLOSED' });
    }
  });
});

describe.for([standalone, cluster])('list and describeServers on $title', (deployment) => {
  const test = testOn(deployment);
  const primariesOf = async (redis) => (redis.server ? [redis.server] : await redis.primaries());

  test('gives odd names back as they were, and matches them by glob', async ({ connect, name }) => {
    const [holder, watcher] = [connect({ prefix: name }), connect({ prefix: name })];
    await holdAll(holder, ODD_NAMES);
    expect(await namesIn(watcher.list())).toEqual(ODD_NAMES.toSorted());
    expect(await namesIn(watcher.list('a?'))).toEqual(['a*', 'a?', 'a\\', 'ab']);
    expect(await namesIn(watcher.list('[{}]'))).toEqual(['{', '}']);
    for (const odd of ODD_NAMES) {
      expect(await namesIn(watcher.list(odd.replace(/[*?[\]\\]/g, '\\$&')))).toEqual([odd]);
    }
  });

  test('takes a prefix literally, whatever is in it', async ({ connect, name }) => {
    const endings = ['*', '?', 'x', '[x]', '\\', '{tag}:', '{', '{}', '锁'];
    const clients = endings.map((ending) => connect({ prefix: `${name}:${ending}:` }));
    const names = (index) => ['a', 'b', 'c', 'd'].map((letter) => letter + index);
    await Promise.all(clients.map((client, index) => holdAll(client, names(index))));
    for (const [index, client] of clients.entries()) expect(await namesIn(client.list())).toEqual(names(index));
  });

  test('passes over foreign keys under the prefix, which inspect refuses', async ({ connect, name, redis }) => {
    const client = connect({ prefix: name });
    const foreign = {
      string: ['SET', 'x'],
      list: ['RPUSH', 'x'],
      hash: ['HSET', 'colour', 'red'],
      newer: ['HSET', 'baton2:state', 'x'],
      garbled: ['HSET', 'baton1:state', 'not MessagePack'],
    };
    const adminOf = async (key) => (redis.server ?? (await redis.primaryOf(key))).admin;
    for (const [kind, [command, ...args]] of Object.entries(foreign)) {
      const key = `${name}{${kind}}`;
      await (await adminOf(key)).call(command, key, ...args);
    }
    for (const key of [`${name}{}`, `${name}{real}:suffix`, `${name}unbraced`]) {
      await (await adminOf(key)).hset(key, 'colour', 'red');
    }
    await holdAll(client, ['real']);

    expect(await namesIn(client.list())).toEqual(['real']);
    for (const kind of Object.keys(foreign)) await expect(client.inspect(kind), kind).rejects.toThrow(KeyClashError);
  });

  test('finds each of thousands of locks once, from a client that is not yet connected', async ({ connect, name }) => {
    const holder = connect({ prefix: name });
    const holds = await inParallel(3000, (index) => holder.getLock(`n${index}`).lock({ lease: 60_000 }));
    expect(await namesIn(connect({ prefix: name }).list())).toEqual(holds.map((hold) => hold.name).sort());
    expect(await namesIn(holder.list('n2999'))).toEqual(['n2999']);
  });

  test('matches whole names in Redisson mode too', async ({ connect, name }) => {
    const client = connect({ prefix: name, redisson: true });
    await holdAll(client, ['b', '{tag}b']);
    expect(await namesIn(client.list())).toEqual(['b', '{tag}b']);
    expect(await namesIn(client.list('b'))).toEqual(['b']);
  });

  test('describes each primary once, by its own settings', async ({ client, redis }) => {
    const primaries = await primariesOf(redis);
    await primaries[0].admin.config('SET', 'maxmemory', '5000000000');
    await primaries[0].admin.config('SET', 'maxmemory-policy', 'allkeys-lru');

    const servers = await client.describeServers();

    expect(servers).toHaveLength(primaries.length);
    for (const [index, { port, admin }] of primaries.entries()) {
      const replicas = Number(/connected_slaves:(\d+)/.exec(await admin.info('replication'))[1]);
      expect(servers).toContainEqual({
        address: `127.0.0.1:${port}`,
        product: expect.stringMatching(/^(redis|valkey)$/),
        version: expect.stringMatching(/^\d+\.\d+\.\d+$/),
        replicas,
        confirmations: replicas,
        canConfirm: true,
        ...(primaries.length > 1 && { hasQuorum: true }),
        appendOnly: false,
        maxMemory: index === 0 ? 5e9 : 0,
        evictionPolicy: index === 0 ? 'allkeys-lru' : 'noeviction',
      });
    }
  });
});

describe('on a shared or restricted server', () => {
  const test = testOn();

  async function userWithout(command, { server }) {
    await server.admin.acl('SETUSER', command, 'on', '>secret', '~*', '&*', '+@all', `-${command}`);
    return open({ host: '127.0.0.1', port: server.port, username: command, password: 'secret' });
  }

  test('list keeps to its database and its ioredis keyPrefix', async ({ redis }) => {
    const places = [{ keyPrefix: 'a*:' }, { keyPrefix: 'ab:' }, { keyPrefix: 'ab:', db: 3 }];
    const clients = places.map((place) => open({ host: '127.0.0.1', port: redis.server.port, ...place }));
    await Promise.all(clients.map((client, index) => holdAll(client, [`n${index}`])));
    expect(await Promise.all(clients.map((client) => namesIn(client.list())))).toEqual([['n0'], ['n1'], ['n2']]);
  });

  test('describeServers without INFO gives what the client knows itself', async ({ redis }) => {
    const client = await userWithout('info', redis);
    expect(await client.describeServers()).toEqual([
      { address: `127.0.0.1:${redis.server.port}`, confirmations: 0, canConfirm: true },
    ]);
  });

  test('list without SCAN rejects rather than finding nothing, and locks go on', async ({ redis, name }) => {
    const client = await userWithout('scan', redis);
    const [listed, taken] = await Promise.allSettled([namesIn(client.list()), client.getLock(name).tryLock()]);
    expect(listed.reason).toMatchObject({ code: 'CONNECTION', transient: false });
    expect(taken).toEqual({ status: 'fulfilled', value: true });
  });
});
