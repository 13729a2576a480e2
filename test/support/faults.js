// What the fault tests share.
import { createClient } from 'redis-baton';
import { describe } from 'vitest';
import { standalone } from './deployments.js';
import { testOn } from './fixtures.js';
import { allTypes, lockTypes } from './lock-types.js';
import { startProxy } from './proxy.js';
import { until } from './waiting.js';

/** Short enough to outlast in a test, long enough for a renewal on a busy machine. */
export const LEASE = 1800;
export const COMMAND_TIMEOUT = 1000;
/** Outlasts any test, so that no expiry or timeout can do the work of the code under test. */
export const LONG = 600_000;
/** What a busy machine may add to a promised time. */
export const SLACK = 1500;

export const isScript = ([name]) => name === 'EVALSHA';
export const isSubscribe = ([name]) => name === 'SUBSCRIBE';

/**
 * Like `testOn()`, with these fixtures besides:
 * - `proxy`: a proxy to the test's Redis;
 * - `connectByProxy(options?)`: a new client behind it, with a short lease and command timeout;
 * - `client`: one such client. `other` still has a sound link.
 */
export function testWithProxy() {
  return testOn().extend({
    proxy: async ({ redis }, use) => {
      const proxy = await startProxy(redis.server.port);
      await use(proxy);
      await proxy.stop();
    },
    connectByProxy: async ({ proxy }, use) => {
      const clients = [];
      await use((options) => {
        const client = createClient(proxy.url, { watchdogTimeout: LEASE, commandTimeout: COMMAND_TIMEOUT, ...options });
        clients.push(client);
        return client;
      });
      await Promise.all(clients.map((client) => client.close({ grace: 0 })));
    },
    client: async ({ connectByProxy }, use) => use(connectByProxy()),
  });
}

/** A `redis` fixture for tests that harm the server. */
export async function ownServer({ task: _ }, use) {
  const running = await standalone.start();
  await use(running);
  await running.stop();
}

/**
 * Calls `declare(test, type)` for each lock type that `topic` bears on (see `faults` in lock-types.js).
 * A test also gets `lock`, from `client`, and `rival`, from `other`.
 */
export function forEachLockType(topic, test, declare) {
  for (const type of allTypes.filter(({ faults }) => faults?.includes(topic) ?? true)) {
    describe.concurrent(type.title, () => {
      const testOfType = test.extend({
        lock: async ({ client, name }, use) => use(type.open(client, name)),
        rival: async ({ other, name }, use) => use(type.openRival(other, name)),
      });
      declare(testOfType, type);
    });
  }
}

/** Runs `task(type, name)` for all lock types side by side, for a fault that has to strike them at once. */
export function withEveryLockType(name, task) {
  return Promise.all(lockTypes.map((type) => task(type, `${name}/${type.title}`)));
}

/** Resolves once Redis has dealt with all that the lock's client has sent so far. */
export async function caughtUp(lock) {
  await lock.isLocked();
  // A multi-lock joins a queue only after its first attempt has been refused.
  await lock.isLocked();
}

/** Resolves once the lock's client gets answers again. */
export function reconnected(lock) {
  return until(() =>
    caughtUp(lock).then(
      () => true,
      () => false,
    ),
  );
}

export function noKeyLeft(redis, name) {
  return until(async () => (await redis.keysOf(name)).length === 0);
}

/** Resolves to how long `promise` takes from now. */
export async function durationOf(promise) {
  const start = performance.now();
  await promise;
  return performance.now() - start;
}
