import { inspect } from 'node:util';
import { Redis } from 'ioredis';
import * as nodeRedis from 'redis';
import { ConnectionError, createClient } from 'redis-baton';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startServer } from './support/server.js';
import { failureOf } from './support/waiting.js';

async function server(...args) {
  const started = await startServer({ args });
  onTestFinished(() => started.stop());
  return started;
}

function connect(target, options) {
  const client = createClient(target, options);
  onTestFinished(() => client.close({ grace: 0 }));
  return client;
}

describe('a target that cannot be right', () => {
  test('several servers that are not a Cluster are refused', async () => {
    const servers = await Promise.all([server(), server()]);
    const error = await failureOf(
      connect(servers.map(({ url }) => url))
        .getLock('a')
        .lock(),
    );
    expect(error).toMatchObject({ transient: false, message: expect.stringMatching(/not a Cluster node/) });
    expect(await servers[0].admin.dbsize()).toBe(0);
  });

  test('?tls=true sends no password in the clear', async () => {
    const { port } = await server('--requirepass', 'secret');
    const lock = connect(`redis://:secret@127.0.0.1:${port}?tls=true`, { commandTimeout: 300 }).getLock('a');
    expect(await failureOf(lock.tryLock())).toBeInstanceOf(ConnectionError);
  });

  test('a wrong Sentinel password is named, and not quoted', async () => {
    const { port } = await server('--requirepass', 'right');
    const error = await failureOf(
      connect(`redis+sentinel://127.0.0.1:${port}/m?sentinelPassword=hunter2`).getLock('a').lock(),
    );
    expect(error.message).toMatch(/sentinelPassword/);
    expect(error.message).not.toMatch(/hunter2/);
  });

  test('an unbounded wait on a replica says why it waits', async () => {
    const primary = await server();
    const replica = await server('--replicaof', '127.0.0.1', primary.port);
    const client = connect(replica.url);
    client
      .getLock('a')
      .lock()
      .catch(() => {});
    const error = await new Promise((resolve) => client.once('error', resolve));
    expect(error.message).toMatch(/replica/);
  });

  test.for([
    'redis://user:12?x@host',
    'redis://:pa/ss@host',
    'http://host',
    'redis://host/zero',
    { hostname: 'x' },
    [],
  ])('%j is refused at once', (target) => expect(() => createClient(target)).toThrow(/URL|target/));
});

describe('a target without an address', () => {
  test.for([
    ['nothing', {}],
    ['unset variables', { host: undefined, port: Number.NaN }],
    ['a login only', { password: 'secret', db: 2 }],
    ['an unset url', { url: undefined }],
    ['an unset url and a port', { url: undefined, port: 6379 }],
    ['a socket without a host', { socket: { tls: true } }],
    ['a wrapper', { client: new Redis({ lazyConnect: true }) }],
    ['a promise', Promise.resolve('redis://host')],
    ['a pool', nodeRedis.createClientPool({ url: 'redis://host' })],
    ['a Map', new Map([['host', 'host']])],
  ])('is a TypeError: %s', ([, target]) => expect(() => createClient(target)).toThrow(TypeError));
});

describe('a secret', () => {
  const everythingIn = (value) => inspect(value, { depth: null, showHidden: true, maxStringLength: null });

  test.for([
    ['host;password=hunter2', /host name/],
    ['host:6380,key=hunter2', /host name/],
    ['host:6380,password=x,hunter2,ssl=True', /host:port followed by settings/],
    ['password=hunter2,host:6380', /host:port followed by settings/],
    ['host:6380,password=hunter2,ssl=Ture', /true or false/],
    ['redis://host?password=hunter2&tls=required', /true or false/],
    ['redis://host?password=hunter2+b', /%2B/],
    ['redis+sentinel://host/main?sentinelPassword=hunter2+b', /%2B/],
    ['redis://:hunter2@host?rejectUnauthorized=false', /rediss:/],
    ['rediss://:hunter2@host?caFile=/no/such/file', /caFile.*ENOENT/],
    [{ host: 'redis://:hunter2@host' }, /host name/],
    [{ socket: { host: 'host:6380,password=hunter2' } }, /host name/],
    [{ sentinels: [{ host: ':hunter2@host' }], name: 'main' }, /host name/],
    [{ url: 'redis://:hunter2@host', db: 2 }, /mixes/],
    [{ host: 'host', credentials: () => ({ password: 'hunter2' }) }, /second argument/],
  ])('in %j is refused before any look-up, and not quoted', async ([target, fix]) => {
    const error = await failureOf((async () => createClient(target))());
    expect(error).toBeInstanceOf(TypeError);
    expect(error.message).toMatch(fix);
    expect(everythingIn(error)).not.toContain('hunter2');
  });

  test("in a portal's connection string is the password, whatever its characters", async () => {
    const key = 'a+b/c@d?e#f%41&==';
    const { port, admin } = await server('--requirepass', key);
    for (const scheme of ['', 'redis://']) {
      const target = `${scheme}127.0.0.1:${port},password=${key},ssl=False,abortConnect=False,defaultDatabase=2`;
      expect(await connect(target).getLock(`${scheme}a`).tryLock()).toBe(true);
    }
    expect(await admin.info('keyspace')).toContain('db2:keys=2');
  });

  test('shows in no client, lock, hold, error or event', async () => {
    const { port, url, admin } = await server('--requirepass', 'hunter2');
    const targets = [
      [`redis://:hunter2@127.0.0.1:${port}`],
      [`127.0.0.1:${port},password=hunter2`],
      [new Redis({ port, host: '127.0.0.1', password: 'hunter2', lazyConnect: true })],
      [nodeRedis.createClient({ url, password: 'hunter2' })],
      [url, { credentials: () => ({ password: 'hunter2' }) }],
    ];
    const seen = [];
    const locks = [];
    for (const [index, [target, options]] of targets.entries()) {
      const client = connect(target, options);
      locks.push(client.getLock(`a${index}`));
      seen.push(client, locks[index], await locks[index].lock(), await client.describeServers());
      expect(JSON.stringify(client)).not.toContain('hunter2');
      client.on('error', (error) => seen.push(error));
    }
    expect(everythingIn(seen)).not.toContain('hunter2');
    await admin.config('SET', 'requirepass', 'changed');
    await admin.client('KILL', 'TYPE', 'normal');
    seen.push(...(await Promise.all(locks.map((lock) => failureOf(lock.isLocked())))));
    expect(everythingIn(seen)).toContain('WRONGPASS');
    expect(everythingIn(seen)).not.toContain('hunter2');
  });
});

test.for(['', ':secret@'])('a server at maxclients is named as the cause, for redis://%s', async (login) => {
  const { port, admin } = await server('--maxclients', 1, ...(login ? ['--requirepass', 'secret'] : []));
  const lock = connect(`redis://${login}127.0.0.1:${port}`, { commandTimeout: 700 }).getLock('a');
  const error = await failureOf(lock.tryLock());
  expect(error).toMatchObject({ transient: true, message: expect.stringMatching(/max number.*Raise maxclients/) });
  await admin.config('SET', 'maxclients', 10);
  await lock.lock();
});
