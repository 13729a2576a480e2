// Rare orders of events, each as the shortest program that shows it.
import { ClientClosedError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { testOnVirtualClock } from '../support/memory.js';
import { failureOf } from '../support/waiting.js';

const test = testOnVirtualClock();

describe('closing', () => {
  for (const [title, open] of Object.entries({
    'spin lock': (client, name) => client.getSpinLock(name),
    RedLock: (client, name) => client.getRedLock(['a', 'b', 'c'].map((member) => client.getLock(name + member))),
  })) {
    test(`close rejects a caller that pauses between tries of a ${title}`, async ({ client, other, clock, name }) => {
      await open(other, name).lock();
      const failure = failureOf(client.detached(() => open(client, name).lock()));
      await clock.sleep(1000);
      await client.close();
      expect(await failure).toBeInstanceOf(ClientClosedError);
    });
  }
});
