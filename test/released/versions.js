// What the tests of two versions on one lock share.
import * as current from 'redis-baton';
import { describe } from 'vitest';
import { caughtUp } from '../support/faults.js';
import { startProxy } from '../support/proxy.js';
import { until } from '../support/waiting.js';
import { releasedEntry } from './build.js';

const TRIALS = 5;
const versions = { released: await import(await releasedEntry()), current };

/**
 * Calls `declare(test)` twice, once for each order of the two versions. A test also gets:
 * - `first`, `second`: a client of each version, whose label is the version's name;
 * - `connectAs(role, options?, target?)`: a further client of the `'first'` or `'second'` version;
 * - `byMessage(scenario)`: see below;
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
    byMessage: async ({ redis, connectAs, name }, use) => {
      const proxy = await startProxy(redis.server.port);
      const connect = () => connectAs('second', {}, proxy.url);
      await use((scenario) => expectMessage(scenario, connect, proxy, name));
      await proxy.stop();
    },
  };
}

/**
 * Runs `scenario({ listener, name, hears })`, where `listener` is a client of the second version. In it,
 * `hears(news, act)` calls `act`, and resolves as the listener's promise `news` does.
 *
 * A waiter that misses a message still finds its grant by checking in. So the news counts only if the listener sent
 * nothing meanwhile. A check-in can also fall into that moment by chance, which proves nothing either way.
 */
async function expectMessage(scenario, connect, proxy, name) {
  for (let trial = 0; trial < TRIALS; trial++) {
    const listener = connect();
    let silent = false;
    async function hears(news, act) {
      await caughtUp(listener.getLock('any'));
      const sent = proxy.commands();
      const heard = news.finally(() => {
        silent = proxy.commands() === sent;
      });
      return (await Promise.all([heard, act()]))[0];
    }
    try {
      await scenario({ listener, name: `${name}/${trial}`, hears });
    } finally {
      await listener.close({ grace: 0 });
    }
    if (silent) return;
  }
  throw new Error(`In ${TRIALS} trials, the listener never learned of it without asking Redis.`);
}

/** Resolves once `count` requests wait in Redis, over all of `names`. */
export function untilWaiting(client, names, count) {
  return until(async () => {
    const infos = await Promise.all([names].flat().map((name) => client.inspect(name)));
    return infos.flatMap(({ waiters }) => waiters).length >= count;
  });
}
