import { once } from 'node:events';
import { createServer } from 'node:net';
import * as ioredis6 from 'ioredis';
import * as ioredis5 from 'ioredis5';
import * as nodeRedis from 'redis';
import { ConnectionError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { cluster, replicated, sentinel } from '../support/deployments.js';
import { testOn } from '../support/fixtures.js';
import { startProxy } from '../support/proxy.js';
import { freePort, HOST } from '../support/server.js';
import { contests, expectKeptThenPassed, expectLocksWork, holdAndQueue } from '../support/topologies/contests.js';
import { behindFronts } from '../support/topologies/nat.js';
import { scene } from '../support/topologies/scene.js';
import { makeCertificate, startTlsGateway } from '../support/topologies/tls.js';
import { failureOf } from '../support/waiting.js';

const addressOf = ({ port }) => ({ host: HOST, port });

/** Declares that each of `forms` reaches the same locks as the deployment's usual target. */
function describeForms(test, forms) {
  test.for(Object.keys(forms))('by %s', async (form, { redis, open, other, name }) => {
    await expectLocksWork(open(await forms[form](redis)), other, name);
  });
}

/** Declares what becomes of the instance that `create(ioredis, redis, options)` gives the application. */
function describeOwnInstance(test, create) {
  describe.for([
    [6, ioredis6],
    [5, ioredis5],
  ])("by the application's own ioredis %i", ([, ioredis]) => {
    test('which is not used, changed or closed', async ({ redis, own, open, other, name }) => {
      const instance = own(create(ioredis, redis, {}));
      await once(instance, 'ready');
      const describeInstance = () => ({
        status: instance.status,
        options: JSON.stringify(instance.options),
        members: Object.keys(instance),
        listeners: instance.eventNames().map((event) => [event, instance.listenerCount(event)]),
      });
      await instance.set(name, 'mine');
      const before = describeInstance();
      // Any command of Baton's on this connection would wait behind it.
      const popped = instance.blpop(`${name}:list`, 0);

      const client = open(instance);
      await expectLocksWork(client, other, name);
      await client.close({ grace: 0 });

      await own(create(ioredis, redis, {})).rpush(`${name}:list`, 'done');
      expect(await popped).toEqual([`${name}:list`, 'done']);
      expect(await instance.get(name)).toBe('mine');
      expect(describeInstance()).toEqual(before);
    });

    test('whose keyPrefix is used, and which need never connect', async ({ redis, own, open, name }) => {
      const instance = own(create(ioredis, redis, { keyPrefix: 'app:', lazyConnect: true }));
      await expectLocksWork(open(instance), open(instance), name);
      const keys = await open(instance)
        .getLock(`${name}!`)
        .withLock(() => redis.keysOf(`${name}!`));
      expect(keys).toEqual([`app:baton:{${name}!}`]);
      expect(instance.status).toBe('wait');
    });
  });
}

describe('a primary is reached', () => {
  const test = testOn(replicated).extend(scene);
  describeForms(test, {
    'a URL object': ({ target }) => new URL(target),
    options: ({ primary }) => addressOf(primary),
    'a connection string': ({ primary }) => `${HOST}:${primary.port},ssl=False,abortConnect=False`,
    'a node-redis client': ({ target }) => nodeRedis.createClient({ url: target }),
    'a view of a node-redis client': ({ target }) => nodeRedis.createClient({ url: target }).withTypeMapping({}),
    "node-redis's url": ({ target }) => ({ url: target }),
    "node-redis's socket": ({ primary }) => ({ socket: addressOf(primary) }),
  });

  test("with a node-redis client's database and keyPrefix, leaving it as it is", async ({ redis, open, name }) => {
    const theirs = await nodeRedis.createClient({ url: redis.target, database: 4, keyPrefix: 'app:' }).connect();
    try {
      const client = open(theirs);
      const hold = await client.getLock(name).lock();
      expect(await theirs.exists(`baton:{${name}}`)).toBe(1);
      await hold.release();
      await client.close();
      expect(await theirs.exists(`baton:{${name}}`)).toBe(0);
    } finally {
      theirs.destroy();
    }
  });

  describeOwnInstance(test, ({ Redis }, { target }, options) => new Redis(target, options));
});

describe('Sentinel is reached', () => {
  const test = testOn(sentinel).extend(scene);
  describeForms(test, {
    'a URL': ({ url }) => url,
    'a connection string': ({ target, sentinels }) => `${HOST}:${sentinels[0].port},serviceName=${target.name}`,
    'a node-redis client': ({ target }) =>
      nodeRedis.createSentinel({ name: target.name, sentinelRootNodes: target.sentinels }),
    "node-redis's options": ({ target }) => ({ name: target.name, sentinelRootNodes: target.sentinels }),
    'a URL whose first Sentinel is down': async ({ url }) => url.replace('//', `//${HOST}:${await freePort()},`),
  });
  describeOwnInstance(test, ({ Redis }, { target }, options) => new Redis({ ...structuredClone(target), ...options }));

  test('with the database of its URL', async ({ redis, open, other, name }) => {
    await other.getLock(name).lock();
    await open(`${redis.url}/3`).getLock(name).lock({ wait: 0 });
    expect(
      await open({ ...redis.target, db: 3 })
        .getLock(name)
        .tryLock(),
    ).toBe(false);
  });

  test('through a natMap', async ({ redis, own, open, other, name }) => {
    const { fronts, natMap } = await behindFronts(redis.servers, (port) => own(startProxy(port)));
    await expectLocksWork(open({ ...redis.target, natMap }), other, name);
    expect(fronts[0].commands('EVALSHA')).toBeGreaterThan(0);
    expect(fronts[0].commands('SUBSCRIBE')).toBeGreaterThan(0);
  });

  test('in vain for a primary that it does not know', async ({ redis, open, name }) => {
    const client = open({ ...redis.target, name: 'unknown' }, { commandTimeout: 500 });
    expect(await failureOf(client.getLock(name).tryLock())).toBeInstanceOf(ConnectionError);
  });
});

describe('a Cluster is reached', () => {
  const test = testOn(cluster).extend(scene);
  describeForms(test, {
    "one node's options": ({ servers }) => addressOf(servers[1]),
    "a replica's URL": ({ servers }) => servers.at(-1).url,
    'a URL whose first seed is down': async ({ target }) => target.replace('//', `//${HOST}:${await freePort()},`),
    'an array of URLs': ({ servers }) => servers.map(({ url }) => url),
    'an array of options': ({ servers }) => servers.map(addressOf),
    'a node-redis client': ({ target }) => nodeRedis.createCluster({ rootNodes: [{ url: target }] }),
    "node-redis's options": ({ servers }) => ({ rootNodes: servers.map((server) => ({ socket: addressOf(server) })) }),
  });
  describeOwnInstance(test, ({ Cluster }, { servers }, options) => new Cluster([addressOf(servers[0])], options));

  test.for([
    ['options', ({ addresses, natMap }) => ({ ...addresses[0], natMap })],
    ['options, as a function', ({ addresses, natMap }) => ({ ...addresses[0], natMap: (key) => natMap[key] ?? null })],
    ['a Cluster', ({ addresses, natMap }) => new ioredis6.Cluster([addresses[0]], { natMap, lazyConnect: true })],
  ])('through the natMap of %s, after a redirection too', async ([, targetOf], { redis, own, open, name }) => {
    const nat = await behindFronts(redis.servers, (port) => own(startProxy(port)));
    const direct = async () => (await Promise.all(redis.servers.map(({ admin }) => admin.client('LIST')))).join('');
    const [client, other] = [open(targetOf(nat)), open(targetOf(nat))];
    const queued = await holdAndQueue(contests(client, other, name));
    await redis.moveSlot((await redis.keysOf(name))[0]);
    await expectKeptThenPassed(queued);
    await expectLocksWork(client, other, name);

    // Only connections that avoid the proxies outlive them.
    expect(await direct()).toMatch(/cmd=evalsha|cmd=wait/);
    for (const front of nat.fronts) front.refuse();
    await expect.poll(direct, { timeout: 10_000 }).not.toMatch(/cmd=(evalsha|wait|s?subscribe)/);
  });

  test("through a Cluster's own look-ups", async ({ redis, own, open, other, name }) => {
    const asked = new Set();
    const options = {
      lazyConnect: true,
      useSRVRecords: true,
      resolveSrv: (_, done) => done(null, [{ name: 'localhost', port: redis.servers[0].port, priority: 0, weight: 1 }]),
      dnsLookup(host, done) {
        asked.add(host);
        done(null, HOST);
      },
    };
    const instance = own(new ioredis6.Cluster([{ host: 'localhost', port: await freePort() }], options));
    await expectLocksWork(open(instance), other, name);
    expect([...asked]).toEqual(['localhost']);
  });

  test('in vain if it announces ports that are closed, and the error says so', async ({ redis, open, name }) => {
    const closed = { host: HOST, port: await freePort() };
    const client = open({ ...addressOf(redis.servers[0]), natMap: () => closed }, { commandTimeout: 1000 });
    await expect(client.getLock(name).tryLock()).rejects.toThrow(
      new RegExp(`${closed.port} that the Cluster announces.*natMap.*cluster-announce-port`),
    );
  });

  test('in vain if it announces addresses that never answer, likewise', async ({ redis, own, open, name }) => {
    // A TLS handshake that hangs stands in for packets that are dropped.
    const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, HOST);
    own({ stop: () => silent.close() });
    await once(silent, 'listening');
    const certificate = await own(makeCertificate());
    const { port } = await own(startTlsGateway(redis.servers[0].port, certificate));
    const target = { host: HOST, port, tls: { ca: certificate.cert }, natMap: () => addressOf(silent.address()) };
    await expect(open(target).getLock(name).tryLock()).rejects.toThrow(/ETIMEDOUT.*Cluster announces.*natMap/);
  });

  test('in vain for a database other than 0', async ({ redis, open, name }) => {
    const error = await failureOf(open(`${redis.target}/1`).getLock(name).tryLock());
    expect(error).toBeInstanceOf(ConnectionError);
    expect(error).toMatchObject({ transient: false, message: expect.stringContaining('database') });
  });
});
