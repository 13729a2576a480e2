import { randomUUID } from 'node:crypto';
import { createClient } from 'redis-baton';
import { afterAll, beforeAll, beforeEach, test } from 'vitest';
import { standalone } from './deployments.js';

/** A new client of the running deployment `redis`. */
export const clientOf = (redis, options) =>
  (redis.createClient ?? createClient)(redis.target, { ...redis.options, ...options });

/**
 * Runs a deployment for the enclosing suite, and returns a `test` that offers:
 * - `redis`: the running deployment;
 * - `name`: a lock name that no other test uses;
 * - `connect(options?)`: a new client, closed when the test ends;
 * - `client`, `other`: two such clients.
 */
export function testOn(deployment = standalone) {
  let running;
  beforeAll(async () => {
    running = await deployment.start();
  });
  afterAll(() => running?.stop());
  // The context is a function, whose own read-only `name` is in the way of our fixture.
  beforeEach(({ task }) => {
    Object.defineProperty(task.context, 'name', { writable: true });
  });

  return test.extend({
    redis: async ({ task: _ }, use) => use(running),
    name: async ({ task: _ }, use) => use(randomUUID()),
    connect: async ({ redis }, use) => {
      const clients = [];
      await use((options) => {
        const client = clientOf(redis, options);
        clients.push(client);
        return client;
      });
      await Promise.all(clients.map((client) => client.close({ grace: 0 })));
    },
    client: async ({ connect }, use) => use(connect()),
    other: async ({ connect }, use) => use(connect()),
  });
}
