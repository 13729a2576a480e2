// Rare orders of events, each as the shortest program that shows it.
import { ClientClosedError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { testOnVirtualClock } from '../support/memory.js';
import { failureOf, inParallel } from '../support/waiting.js';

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

describe('a named owner', () => {
  for (const strangers of [1, 30]) {
    test(`enters from behind ${strangers} of its client's waiters`, async ({ client, other, connect, clock, name }) => {
      const first = await connect().getLock(name, { owner: 'first' }).lock();
      const there = other.getLock(name, { owner: 'job' }).lock();
      const ahead = inParallel(strangers, (index) => client.getLock(name, { owner: `${index}` }).withLock(() => {}));
      const here = client.getLock(name, { owner: 'job' }).tryLock(60_000);
      const start = clock.now();
      await first.release();

      expect(await here).toBe(true);
      expect(clock.now() - start).toBeLessThanOrEqual(4000);
      await (await there).release();
      await ahead;
    });
  }
});
