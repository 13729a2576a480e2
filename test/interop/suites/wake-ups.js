import { describe, expect, test } from 'vitest';
import { CONFLICTS, DIRECTIONS, LONG_LEASE, newName, SINGLE_CONFLICTS } from './cases.js';

/** A waiter that missed the message would take nearly a second in Node, and the whole lease in Java. */
const PROMPT = 400;

export function describeWakeUps({ peers, redis }) {
  describe.each(DIRECTIONS)('%s wakes %s', (one, other) => {
    async function holdAndQueue(held, asked, name = newName()) {
      const [holder, waiter] = [peers[one].open(held, name), peers[other].open(asked, name)];
      await holder.lock(LONG_LEASE);
      return { name, holder, waiter, waiting: await waiter.queue() };
    }

    test.each(CONFLICTS)('by unlocking %s, for %s', async (held, asked) => {
      const { holder, waiter, waiting } = await holdAndQueue(held, asked);
      const releasedAt = await holder.unlock();
      expect((await waiting.done).at - releasedAt).toBeLessThan(PROMPT);
      await waiter.unlock();
    });

    test.each(SINGLE_CONFLICTS)('by forcing %s open, for %s', async (held, asked) => {
      const { name, waiter, waiting } = await holdAndQueue(held, asked);
      await peers[one].open(held, name).forceUnlock();
      const forcedAt = Date.now();
      expect((await waiting.done).at - forcedAt).toBeLessThan(PROMPT);
      await waiter.unlock();
    });

    test('all of its readers at once', async () => {
      const { name, holder, waiter, waiting } = await holdAndQueue('write', 'read');
      const more = [1, 2, 3].map(() => peers[other].open('read', name));
      const all = [waiting, ...(await Promise.all(more.map((reader) => reader.queue())))];
      const releasedAt = await holder.unlock();
      for (const { done } of all) expect((await done).at - releasedAt).toBeLessThan(PROMPT);
      await Promise.all([waiter, ...more].map((reader) => reader.unlock()));
    });

    test('with sharded messages on Cluster, and classic ones elsewhere', async () => {
      const { name, holder, waiter, waiting } = await holdAndQueue('plain', 'plain');
      const { admin } = redis().server ?? (await redis().primaryOf(name));
      const hasShardChannels = !/redis_version:6/.test(await admin.info('server'));
      const question = redis().servers && hasShardChannels ? 'SHARDCHANNELS' : 'CHANNELS';
      await expect.poll(() => admin.pubsub(question)).toContain(`redisson_lock__channel:{${name}}`);
      await holder.unlock();
      await waiting.done;
      await waiter.unlock();
    });
  });
}
