import { describe, expect, test } from 'vitest';
import { sleep, until } from '../../support/waiting.js';
import { WATCHDOG_TIMEOUT } from '../peer.js';
import { BRIEF_WAIT, CONFLICTS, DIRECTIONS, LONG_LEASE, newName, SINGLE_CONFLICTS } from './cases.js';

export function describeSharing({ peers, redis }) {
  describe.concurrent.each(DIRECTIONS)('%s holds and %s asks', (one, other) => {
    const pair = (held, asked, name = newName()) => [peers[one].open(held, name), peers[other].open(asked, name), name];

    test.each([...CONFLICTS, ['plain', 'fair'], ['fair', 'fenced']])(
      '%s keeps out %s until its last unlock',
      async (held, asked) => {
        const [holder, rival] = pair(held, asked);
        // The watchdog of Redisson 3.52 fails on a re-entered read lock, and takes other tests' locks with it.
        await holder.lock(LONG_LEASE);
        await holder.lock(LONG_LEASE);
        expect(await rival.canTake()).toBe(false);
        await holder.unlock();
        expect(await rival.canTake(BRIEF_WAIT)).toBe(false);
        await holder.unlock();
        expect(await rival.canTake(5000)).toBe(true);
        expect(await holder.canTake(5000)).toBe(true);
      },
    );

    test.each(['{tag}:%s', 'заказ %s:write'])('a name like %s is the same lock', async (pattern) => {
      for (const [held, asked] of SINGLE_CONFLICTS) {
        const [holder, rival] = pair(held, asked, pattern.replace('%s', newName()));
        await holder.lock(LONG_LEASE);
        const waiting = await rival.queue();
        await holder.unlock();
        await waiting.done;
        expect(await holder.canTake()).toBe(false);
        await rival.unlock();
      }
    });

    test('one member keeps out a multi-lock, which leaves the others free', async () => {
      const name = newName();
      const member = peers[one].open('write', `${name}:c`);
      await member.lock();
      expect(await peers[other].open('multi', name).canTake(BRIEF_WAIT)).toBe(false);
      expect(await peers[one].open('plain', `${name}:a`).canTake(1000)).toBe(true);
      expect(await peers[one].open('fair', `${name}:b`).canTake(1000)).toBe(true);
      await member.unlock();
    });

    test.each(SINGLE_CONFLICTS)('a fixed lease on %s ends, and lets %s in', async (held, asked) => {
      const [holder, rival] = pair(held, asked);
      const before = Date.now();
      await holder.lock({ lease: 500 });
      expect((await rival.lock()).at - before).toBeGreaterThanOrEqual(499);
      await expect(holder.unlock()).rejects.toThrow(/LockLost|IllegalMonitorState/);
      expect(await rival.isHeld()).toBe(true);
      await rival.unlock();
    });

    test.each(['plain', 'fenced', 'fair', 'read', 'write'])('forceUnlock takes %s from its holder', async (type) => {
      const [holder, rival] = pair(type, type);
      await holder.lock(LONG_LEASE);
      expect(await rival.isLocked()).toBe(true);
      expect(await rival.forceUnlock()).toBe(true);
      await until(async () => !(await holder.isHeld()), 3000);
      expect(await rival.isLocked()).toBe(false);
      expect(await rival.forceUnlock()).toBe(false);

      await rival.lock();
      await expect(holder.unlock()).rejects.toThrow(/LockLost|IllegalMonitorState/);
      expect(await rival.isHeld()).toBe(true);
      await rival.unlock();
    });

    test('the watchdog keeps every type from a waiter, and only tokens are left afterwards', async () => {
      const outlast = async ([held, asked]) => {
        const [holder, rival, name] = pair(held, asked);
        await holder.lock();
        const waiting = await rival.queue();
        await sleep(1.3 * WATCHDOG_TIMEOUT);
        expect(waiting.settled, held).toBe(false);
        await holder.unlock();
        await waiting.done;
        await rival.unlock();
        await until(async () => (await redis().keysOf(name)).every((key) => /lock_token|unlock_latch/.test(key)));
      };
      await Promise.all(CONFLICTS.map(outlast));
    });

    test('tokens rise with every grant, whoever gets it', async () => {
      const [first, second] = pair('fenced', 'fenced');
      let last = 0;
      for (const lock of [first, second, second, first, first, second, first]) {
        const { token } = await lock.lock();
        expect(token).toBeGreaterThan(last);
        last = token;
        await lock.unlock();
      }
      const { token } = await first.lock();
      const waiting = await second.queue();
      await first.unlock();
      expect((await waiting.done).token).toBeGreaterThan(token);
      await second.unlock();
    });
  });
}
