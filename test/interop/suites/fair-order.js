import { describe, expect, test } from 'vitest';
import { sleep } from '../../support/waiting.js';
import { BRIEF_WAIT, DIRECTIONS, LONG_LEASE, newName } from './cases.js';

/** Long enough that the other side has heard of each release before the next. */
const HOLD = 30;

export function describeFairOrder({ peers }) {
  describe.each(DIRECTIONS)('fair lock held by %s', (one, other) => {
    test('each side keeps its arrival order, and the sides alternate', async () => {
      const name = newName();
      const holder = peers[one].open('fair', name);
      await holder.lock(LONG_LEASE);
      const served = [];
      const turns = [];
      for (const side of [one, other]) {
        for (const number of [1, 2, 3]) {
          const waiter = peers[side].open('fair', name);
          const { done } = await waiter.queue(LONG_LEASE);
          const serve = async () => {
            served.push(`${side} ${number}`);
            await sleep(HOLD);
            await waiter.unlock();
          };
          turns.push(done.then(serve));
        }
      }
      await holder.unlock();
      await Promise.all(turns);
      expect(served).toEqual([1, 2, 3].flatMap((number) => [`${other} ${number}`, `${one} ${number}`]));
    });

    test('a waiter that has given up delays nobody', async () => {
      const name = newName();
      const [holder, next] = [peers[one].open('fair', name), peers[one].open('fair', name)];
      await holder.lock(LONG_LEASE);
      const waiting = await next.queue();
      expect(await peers[other].open('fair', name).canTake(BRIEF_WAIT)).toBe(false);
      const releasedAt = await holder.unlock();
      expect((await waiting.done).at - releasedAt).toBeLessThan(1000);
      await next.unlock();
    });
  });
}
