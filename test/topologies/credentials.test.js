import * as ioredis6 from 'ioredis';
import * as ioredis5 from 'ioredis5';
import * as nodeRedis from 'redis';
import { ConnectionError, createClient } from 'redis-baton';
import { describe, expect } from 'vitest';
import { HOST, startServer } from '../support/server.js';
import { startCluster, startSentinel } from '../support/topologies/index.js';
import { test } from '../support/topologies/scene.js';
import { failureOf, gate, sleep, until } from '../support/waiting.js';

const LEASE = 3000;

/** Gives `username` the one password `password` on each of `servers`, and drops that user's connections. */
function setPassword(servers, username, password) {
  const set = async ({ admin }) => {
    await admin.acl('SETUSER', username, 'on', 'resetpass', `>${password}`, '~*', '&*', '+@all');
    await admin.client('KILL', 'USER', username);
  };
  return Promise.all(servers.map(set));
}

/** Changes the password under a hold. The application learns of it only after a server has refused the old one. */
async function expectHoldSurvivesRotation(servers, username, connect) {
  await setPassword(servers, username, 'first');
  const login = { username, password: 'first' };
  const { client, rotated } = connect(login);
  const hold = await client.getLock(username).lock();
  const waiter = client.detached(() => client.getFairLock(username).withLock(() => 'entered'));
  await client.getLock(username).isLocked();
  await setPassword(servers, username, 'second');
  const logs = () => Promise.all(servers.map(({ admin }) => admin.acl('LOG', 128)));
  await until(async () => (await logs()).flat(2).includes(username));
  login.password = 'second';
  rotated?.();
  // Only renewals on a new connection can keep it for this long.
  await sleep(LEASE + 200);
  expect(hold.signal.aborted).toBe(false);
  expect(await client.getLock(username).isLocked()).toBe(true);
  await hold.release();
  expect(await waiter).toBe('entered');
}

const asyncProvider = (login) => ({ type: 'async-credentials-provider', credentials: async () => ({ ...login }) });

/** Runs the rotation with each of `forms` side by side, each as a user of its own. */
function rotateEach(servers, open, forms) {
  const rotate = ([username, form]) =>
    expectHoldSurvivesRotation(servers, username, (login) => {
      const { target, credentials, rotated } = form(login);
      return { client: open(target, { credentials, watchdogTimeout: LEASE }), rotated };
    }).catch((cause) => Promise.reject(new Error(`${username}: ${cause.message}`, { cause })));
  return Promise.all(Object.entries(forms).map(rotate));
}

describe.concurrent('a hold survives a change of password', () => {
  test('on one server', async ({ own, open }) => {
    const server = await own(startServer());
    const { url } = server;
    let subscriptions = 0;
    const byIoredis =
      ({ Redis }) =>
      (login) => {
        const target = new Redis(url, { ...login, lazyConnect: true });
        return { target, rotated: () => Object.assign(target.options, login) };
      };
    const streaming = (login) => ({
      type: 'streaming-credentials-provider',
      async subscribe() {
        subscriptions++;
        return [{ ...login }, { dispose: () => subscriptions-- }];
      },
    });
    await rotateEach([server], open, {
      option: (login) => ({ target: url, credentials: async () => login }),
      'user-in-url': (login) => ({
        target: url.replace('//', `//${login.username}:stale@`),
        credentials: () => ({ password: login.password }),
      }),
      'option-over-client': (login) => ({
        target: nodeRedis.createClient({ url, username: 'stale', password: 'stale' }),
        credentials: () => login,
      }),
      ioredis6: byIoredis(ioredis6),
      ioredis5: byIoredis(ioredis5),
      async: (login) => ({ target: nodeRedis.createClient({ url, credentialsProvider: asyncProvider(login) }) }),
      streaming: (login) => ({ target: { url, credentialsProvider: streaming(login) } }),
    });
    expect(subscriptions).toBe(0);
  });

  test('on a Cluster', async ({ own, open }) => {
    const { servers, target: url } = await own(startCluster({ replicas: 0, nodeTimeout: 30_000 }));
    await rotateEach(servers, open, {
      option: (login) => ({ target: url, credentials: async () => login }),
      ioredis(login) {
        const target = new ioredis6.Cluster([url], { redisOptions: { ...login }, lazyConnect: true });
        return { target, rotated: () => Object.assign(target.options.redisOptions, login) };
      },
      'node-redis': (login) => ({
        target: nodeRedis.createCluster({
          rootNodes: [{ url }],
          defaults: { credentialsProvider: asyncProvider(login) },
        }),
      }),
    });
  });

  test('behind Sentinels, which are not given that login', async ({ own, open }) => {
    const { servers, sentinels, target, url } = await own(startSentinel({ downAfter: 30_000 }));
    await setPassword(sentinels, 'watcher', 'theirs');
    await rotateEach(servers, open, {
      option: (login) => ({ target: url, credentials: async () => login }),
      'node-redis': (login) => ({
        target: nodeRedis.createSentinel({
          name: target.name,
          sentinelRootNodes: target.sentinels,
          nodeClientOptions: { credentialsProvider: asyncProvider(login) },
          sentinelClientOptions: { credentialsProvider: asyncProvider({ username: 'watcher', password: 'theirs' }) },
        }),
      }),
    });
    for (const { admin } of sentinels) {
      expect(await admin.acl('LOG')).toEqual([]);
      expect(await admin.client('LIST')).toContain('user=watcher');
    }
  });
});

describe.concurrent('a credentials provider', () => {
  const startGuarded = () => startServer({ args: ['--requirepass', 'hunter2'] });

  test.for([
    ['throws', () => JSON.parse('hunter2'), /provider threw SyntaxError/],
    ['rejects', () => Promise.reject('hunter2'), /provider threw an error/],
    ['hangs', () => new Promise(() => {}), /provider did not answer/],
    ['returns a bare token', () => 'hunter2', /provider did not return/],
  ])('that %s gives a transient error, and is asked again', async ([, fault, cause], { own, open }) => {
    const { url } = await own(startGuarded());
    let provide = fault;
    const client = open(url, { credentials: () => provide(), commandTimeout: 1000 });
    const events = [];
    client.on('error', (error) => events.push(error));
    const waiting = client.getLock('b').lock();
    const error = await failureOf(client.getLock('a').tryLock());
    expect(error).toBeInstanceOf(ConnectionError);
    for (const each of [error, events[0]]) {
      expect(each).toMatchObject({ transient: true, message: expect.stringMatching(cause) });
      expect(each.stack + each.cause.stack + each.cause.cause).not.toContain('hunter2');
    }
    provide = () => ({ password: 'hunter2' });
    await waiting;
  });

  test('that is always slower than commandTimeout is heard all the same', async ({ own, open }) => {
    const { url } = await own(startGuarded());
    const credentials = () => sleep(1200, { password: 'hunter2' });
    const client = open(url, { credentials, commandTimeout: 1000 });
    await client.getLock('a').lock();
    expect(await client.getLock('a').isLocked()).toBe(true);
  });

  test('that answers after close() opens no connection', async ({ own, open }) => {
    const { url, admin } = await own(startGuarded());
    const [asked, answer] = [gate(), gate()];
    const credentials = () => {
      asked.open();
      return answer.opened;
    };
    const client = open(url, { credentials });
    const failure = failureOf(client.getLock('a').lock());
    await asked.opened;
    await client.close({ grace: 0 });
    await failure;
    answer.open({ password: 'hunter2' });
    // Its connections are made after any that the closed client would make.
    await open({ host: HOST, port: admin.options.port, password: 'hunter2' }).getSpinLock('b').lock();
    expect(await admin.info('stats')).toContain('total_connections_received:2\r');
  });

  test('must be a function', () => {
    expect(() => createClient('redis://host', { credentials: 'hunter2' })).toThrow(
      new TypeError('credentials must be a function that returns { username?, password }.'),
    );
  });
});
