import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { Redis } from 'ioredis';
import { Redis as Redis5 } from 'ioredis5';
import { ConnectionError, createClient } from 'redis-baton';
import { expect } from 'vitest';
import {
  COMMAND_TIMEOUT,
  caughtUp,
  durationOf,
  forEachLockType,
  isScript,
  LEASE,
  LONG,
  reconnected,
  SLACK,
  testWithProxy,
} from '../support/faults.js';
import { canTake, recordEvents } from '../support/observers.js';
import { failureOf, inParallel, sleep, until } from '../support/waiting.js';

const PASSWORD = 'correct-horse-battery';
const EVERYTHING = ['on', `>${PASSWORD}`, '~*', '&*', '+@all'];

const test = testWithProxy().extend({
  /** A client of any target, closed when the test ends. */
  connectTo: async ({ proxy: _ }, use) => {
    const clients = [];
    await use((target, options) => {
      clients.push(createClient(target, options));
      return clients.at(-1);
    });
    await Promise.all(clients.map((client) => client.close({ grace: 0 })));
  },
  /** A client of a new user who may do everything but `rules`. Only a refusal can end its calls in time. */
  connectAs: async ({ redis, proxy, connectTo }, use) => {
    await use(async (rules, password = PASSWORD) => {
      const username = randomUUID();
      await redis.server.admin.acl('SETUSER', username, ...EVERYTHING, ...rules);
      const client = connectTo(`redis://${username}:${password}@127.0.0.1:${proxy.port}`, { commandTimeout: LONG });
      return { client, username };
    });
  },
});

const refusals = [
  { title: 'a wrong password', rules: [], password: 'wrong-horse-battery', cause: /WRONGPASS/ },
  { title: 'no permission for scripts', rules: ['-@scripting'], cause: /NOPERM.*(script|eval)/i },
  { title: 'no permission for the keys', rules: ['resetkeys'], cause: /NOPERM.*key/i },
  { title: 'no permission for the channels', rules: ['resetchannels'], cause: /channel/i, needsChannels: true },
];

/** How long a new connection holds its first call back for the answer to its subscription. */
const SUBSCRIBE_PATIENCE = 250;

/** The first `lock()` is refused, unless a busy machine kept the news from it for that long. Then the second is. */
async function refusalOfChannels(lock, errors) {
  const start = performance.now();
  const first = await lock.lock().catch((error) => error);
  if (first instanceof Error) return first;
  expect(performance.now() - start).toBeGreaterThan(SUBSCRIBE_PATIENCE - 5);
  await first.release();
  await until(() => errors.length > 0);
  return failureOf(lock.lock());
}

forEachLockType('errors', test, (test, type) => {
  for (const outage of ['refuse', 'swallow']) {
    test(`every bounded call fails in time when Redis was never reached: ${outage}`, async ({ lock, proxy }) => {
      proxy[outage]();
      const calls = [
        lock.tryLock(),
        lock.tryLock(300),
        lock.lock({ wait: 300 }),
        lock.isLocked(),
        lock.remainTimeToLive(),
        lock.forceUnlock(),
      ];
      const failures = Promise.all(calls.map(failureOf));
      expect(await durationOf(failures)).toBeLessThan(300 + COMMAND_TIMEOUT + SLACK);
      for (const failure of await failures) {
        expect(failure).toBeInstanceOf(ConnectionError);
        expect(failure).toMatchObject({ transient: true, cause: expect.any(Error) });
      }
    });

    test(`a wait that ends in an outage is an error, not false: ${outage}`, async ({ lock, rival, proxy }) => {
      await rival.lock();
      await caughtUp(lock);
      const failure = failureOf(lock.tryLock(LEASE));
      await caughtUp(lock);
      proxy[outage]();
      expect(await durationOf(failure)).toBeLessThan(LEASE + COMMAND_TIMEOUT + SLACK);
      expect(await failure).toBeInstanceOf(ConnectionError);
    });
  }

  test('an attempt fails in time when every script resets the connection', async ({ lock, rival, proxy }) => {
    proxy.onCommand((command, link) => isScript(command) && link.cutAtReply());
    const failure = failureOf(lock.tryLock(0, LONG));
    expect(await durationOf(failure)).toBeLessThan(COMMAND_TIMEOUT + SLACK);
    expect(await failure).toBeInstanceOf(ConnectionError);
    proxy.heal();
    await reconnected(lock);
    expect(await rival.tryLock(10_000)).toBe(true);
  });

  test('a release with a renewal in flight is no loss', async ({ client, proxy, name }) => {
    const losses = recordEvents(client, 'lost');
    const errors = recordEvents(client, 'error');
    for (let round = 0; round < 3; round++) {
      const holds = await inParallel(20, (index) => type.open(client, `${name}/${index}`).lock());
      const link = await proxy.onNext(isScript, (link) => link.replies.hold());
      const released = Promise.all(holds.map((hold) => hold.release()));
      await proxy.onNext(isScript);
      link.replies.deliver();
      await released;
    }
    expect([losses, errors]).toEqual([[], []]);
  });

  for (const { title, rules, password = PASSWORD, cause, needsChannels } of refusals) {
    if (needsChannels && !type.pushesLoss) continue;
    test(`${title} ends even an unbounded wait, and is not retried`, async ({ connectAs, proxy, rival, name }) => {
      const { client } = await connectAs(rules, password);
      const errors = recordEvents(client, 'error');
      const lock = type.open(client, name);
      const failure = await (needsChannels ? refusalOfChannels(lock, errors) : failureOf(lock.lock()));
      expect(failure).toBeInstanceOf(ConnectionError);
      expect(failure).toMatchObject({ transient: false, message: expect.stringMatching(cause) });

      await sleep(500);
      const connections = proxy.connections();
      await sleep(1500);
      expect(proxy.connections()).toBe(connections);
      expect(inspect([failure, errors], { depth: null, showHidden: true })).not.toContain(password);
      expect(await canTake(rival)).toBe(true);
    });
  }

  test('works once a refused user is let in', async ({ connectAs, redis, name }) => {
    const { client, username } = await connectAs(['off']);
    const lock = type.open(client, name);
    await expect(lock.tryLock()).rejects.toThrow(ConnectionError);
    await redis.server.admin.acl('SETUSER', username, 'on');
    expect(await lock.tryLock()).toBe(true);
  });

  for (const [title, Client] of [
    ['6', Redis],
    ['5', Redis5],
  ]) {
    test(`is not misled by the settings of an ioredis ${title} client`, async ({ connectTo, proxy, rival, name }) => {
      const redis = new Client(proxy.url, {
        lazyConnect: true,
        stringNumbers: true,
        replyMapping: 'resp3',
        enableAutoPipelining: true,
        enableOfflineQueue: false,
        commandTimeout: 1,
        retryStrategy: null,
      });
      const lock = type.open(connectTo(redis), name);
      const first = await rival.lock();
      expect(await lock.tryLock()).toBe(false);
      const waiter = lock.lock(LONG);
      await caughtUp(lock);
      proxy.cut();
      await first.release();
      const hold = await waiter;
      expect(await lock.remainTimeToLive()).toBeGreaterThan(LONG / 2);
      await hold.release();
      expect([await lock.isLocked(), await lock.remainTimeToLive()]).toEqual([false, -2]);
    });
  }

  if (!type.pushesLoss) return;

  test('serves a waiter that may not SUBSCRIBE, and says why it is slow', async ({ connectAs, rival, name }) => {
    const { client } = await connectAs(['-subscribe']);
    const errors = recordEvents(client, 'error');
    const lock = type.open(client, name);
    const first = await rival.lock();
    const waiter = lock.lock();
    await caughtUp(lock);
    await first.release();
    await (await waiter).release();
    expect(errors.map((error) => error.message)).toContainEqual(expect.stringMatching(/subscribe/i));
  });

  test('a holder that loses its channels is told so, and can still release', async ({
    connectAs,
    rival,
    redis,
    name,
  }) => {
    const { client, username } = await connectAs([]);
    const errors = recordEvents(client, 'error');
    const hold = await type.open(client, name).lock();
    const waiter = rival.tryLock(10_000);
    await caughtUp(rival);
    await redis.server.admin.acl('SETUSER', username, 'resetchannels');
    // Redis 6.2 lets a subscription outlive the permission.
    await redis.server.admin.client('KILL', 'USER', username, 'TYPE', 'pubsub');
    await until(() => errors.length > 0);
    expect(errors[0].message).toMatch(/channel/i);
    await hold.release();
    expect(await waiter).toBe(true);
  });
});
