// Deployments (see deployments.js) that have no Redis.
import { createMemoryClient, MemoryStore } from 'redis-baton/testing';
import { testOn } from './fixtures.js';
import { VirtualClock } from './virtual-clock.js';

function deploy(store) {
  const names = () => [...store.servers.values()].flatMap(({ table }) => table.names(Math.floor(store.clock.now())));
  return {
    options: { store },
    createClient: (_, options) => createMemoryClient(options),
    keysOf: async (name) => names().filter((each) => each.includes(name)),
    stop() {},
  };
}

export const memory = { title: 'the memory backend', start: () => deploy(new MemoryStore()) };

/**
 * Like `testOn()`, but each test has a store and a `clock` of its own (see virtual-clock.js). The clock skips ahead
 * whenever the test waits, so use `clock.sleep` and `clock.now` in place of real timers and `performance.now`.
 */
export function testOnVirtualClock() {
  return testOn(memory).extend({
    clock: async ({ task: _ }, use) => {
      const clock = new VirtualClock();
      await clock.run(() => use(clock));
    },
    redis: async ({ clock }, use) => use(deploy(new MemoryStore(clock))),
  });
}
