import { ClientClosedError } from 'redis-baton';
import { expect } from 'vitest';
import {
  COMMAND_TIMEOUT,
  caughtUp,
  durationOf,
  forEachLockType,
  LEASE,
  SLACK,
  testWithProxy,
} from '../support/faults.js';
import { recordEvents } from '../support/observers.js';
import { run } from '../support/processes.js';
import { failureOf, sleep, until } from '../support/waiting.js';

const test = testWithProxy().extend({ run });
const GRACE = 100;

for (const outage of ['refuse', 'swallow']) {
  test(`a process exits after closing in an outage: ${outage}`, async ({ run, proxy, redis, name }) => {
    const program = run('close-in-outage', proxy.url, name);
    expect(await program.nextLine()).toBe('ready');
    proxy[outage]();
    await redis.server.admin.rpush(`close:${name}`, 1);
    expect(await program.nextLine()).toBe('CLIENT_CLOSED');
    expect(await program.exitCode).toBe(0);
  });
}

forEachLockType('closing', test, (test, type) => {
  for (const state of ['heal', 'refuse', 'swallow']) {
    const title = state === 'heal' ? 'on a sound link' : `in an outage: ${state}`;
    test(`close ends in time and is followed by nothing ${title}`, async ({ client, lock, rival, proxy, name }) => {
      await rival.lock();
      const { signal } = await type.open(client, `${name}/held`).lock();
      const waiter = failureOf(lock.lock());
      await caughtUp(lock);
      proxy[state]();

      expect(await durationOf(client.close({ grace: GRACE }))).toBeLessThan(GRACE + COMMAND_TIMEOUT + SLACK);
      expect(await waiter).toBeInstanceOf(ClientClosedError);
      expect(signal.reason).toBeInstanceOf(ClientClosedError);

      const errors = recordEvents(client, 'error');
      proxy.heal();
      // A connection that was already on its way has arrived by now.
      await sleep(100);
      await until(() => proxy.links().length === 0);
      const connections = proxy.connections();
      await sleep(LEASE);
      expect([proxy.connections(), errors]).toEqual([connections, []]);
    });
  }
});
