// What the tests of two versions on one lock share.
import * as current from 'redis-baton';
import { describe } from 'vitest';
import { caughtUp, LONG } from '../support/faults.js';
import { startProxy } from '../support/proxy.js';
import { until } from '../support/waiting.js';
import { releasedEntry } from './build.js';

const versions = { released: await import(await releasedEntry()), current };

/**
 * Calls `declare(test)` twice, once for each order of the two versions. A test also gets:
 * - `first`, `second`: a client of each version, whose label is the version's name;
 * - `connectAs(role, options?, target?)`: a further client of the `'first'` or `'second'` version;
 * - `listener`: `{ client, mute(), unmute() }`, of the second version. Nothing that it sends while muted reaches
 *   Redis, so whatever it learns then came by message, and not from a check-in or a renewal;
 * - `labels`: the name of the version in each role.
 */
export function inBothDirections(test, declare, shared = {}) {
  for (const labels of [
    { first: 'released', second: 'current' },
    { first: 'current', second: 'released' },
  ]) {
    describe.concurrent(`${labels.first}, then ${labels.second}`, () => declare(test.extend(fixtures(labels, shared))));
  }
}

function fixtures(labels, shared) {
  return {
    labels,
    connectAs: async ({ redis }, use) => {
      const clients = [];
      await use((role, options, target = redis.target) => {
        const client = versions[labels[role]].createClient(target, { label: labels[role], ...shared, ...options });
        clients.push(client);
        return client;
      });
      await Promise.all(clients.map((client) => client.close({ grace: 0 })));
    },
    first: async ({ connectAs }, use) => use(connectAs('first')),
    second: async ({ connectAs }, use) => use(connectAs('second')),
    listener: async ({ redis, connectAs }, use) => {
      const proxy = await startProxy(redis.server.port);
      const client = connectAs('second', { commandTimeout: LONG }, proxy.url);
      const unmute = () => {
        for (const link of proxy.links()) link.requests.deliver();
      };
      await use({
        client,
        unmute,
        async mute() {
          await caughtUp(client.getLock('any'));
          for (const link of proxy.links()) link.requests.hold();
        },
      });
      unmute();
      await client.close({ grace: 0 });
      await proxy.stop();
    },
  };
}

/** Resolves once `count` requests wait in Redis, over all of `names`. */
export function untilWaiting(client, names, count) {
  return until(async () => {
    const infos = await Promise.all([names].flat().map((name) => client.inspect(name)));
    return infos.flatMap(({ waiters }) => waiters).length >= count;
  });
}
