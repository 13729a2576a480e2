import { describe, expect, test } from 'vitest';
import { sleep } from '../../support/waiting.js';
import { WATCHDOG_TIMEOUT } from '../peer.js';
import { DIRECTIONS, LONG_LEASE, newName } from './cases.js';

export function describeReadWrite({ peers }) {
  describe.concurrent.each(DIRECTIONS)('read-write lock, %s and then %s', (one, other) => {
    const canWrite = (name) => Promise.all([one, other].map((side) => peers[side].open('write', name).canTake()));

    test.each([
      ['first', 0],
      ['second', 1],
    ])('the %s reader leaves, and the other still keeps writers out', async (_, leaving) => {
      const name = newName();
      const readers = [one, other].map((side) => peers[side].open('read', name));
      for (const reader of readers) await reader.lock();
      await readers[leaving].unlock();
      expect(await canWrite(name)).toEqual([false, false]);
      await sleep(1.3 * WATCHDOG_TIMEOUT);
      expect(await canWrite(name)).toEqual([false, false]);
      await readers[1 - leaving].unlock();
      expect(await peers[one].open('write', name).canTake()).toBe(true);
    });

    test("a short read lease does not cut the other side's long one", async () => {
      const name = newName();
      const reader = peers[one].open('read', name);
      await reader.lock(LONG_LEASE);
      await peers[other].open('read', name).lock({ lease: 100 });
      await sleep(200);
      expect(await canWrite(name)).toEqual([false, false]);
      await reader.unlock();
      expect(await peers[one].open('write', name).canTake()).toBe(true);
    });

    test("a reader's watchdog does not cut it either", async () => {
      const name = newName();
      const [reader, renewed] = [one, other].map((side) => peers[side].open('read', name));
      await reader.lock(LONG_LEASE);
      await renewed.lock();
      await sleep(0.4 * WATCHDOG_TIMEOUT);
      await renewed.unlock();
      await sleep(1.1 * WATCHDOG_TIMEOUT);
      expect(await canWrite(name)).toEqual([false, false]);
      await reader.unlock();
    });

    // Redisson 3.52 lets the markers of all but one of these lapse.
    test('a visiting reader leaves renewed readers of several locks alone', async () => {
      const names = [1, 2, 3].map(() => newName());
      const readers = names.map((name) => peers[one].open('read', name));
      for (const reader of readers) await reader.lock();
      await sleep(1.3 * WATCHDOG_TIMEOUT);
      for (const name of names) {
        expect(await peers[other].open('read', name).canTake()).toBe(true);
        expect(await canWrite(name)).toEqual([false, false]);
      }
      for (const reader of readers) await reader.unlock();
    });

    test('a writer that downgrades lets readers in, and no writer', async () => {
      const name = newName();
      const write = peers[one].open('write', name);
      const read = peers[one].open('read', name, write.owner);
      const guest = peers[other].open('read', name);
      await write.lock();
      await read.lock();
      expect(await guest.canTake()).toBe(false);
      const waiting = await guest.queue();
      await write.unlock();
      await waiting.done;
      await guest.unlock();
      expect(await canWrite(name)).toEqual([false, false]);
      await read.unlock();
      expect(await peers[other].open('write', name).canTake()).toBe(true);
    });

    test('forcing one side open leaves the holder of the other', async () => {
      for (const [held, forced] of [
        ['read', 'write'],
        ['write', 'read'],
      ]) {
        const name = newName();
        const holder = peers[one].open(held, name);
        await holder.lock();
        expect(await peers[other].open(forced, name).forceUnlock()).toBe(false);
        expect(await canWrite(name)).toEqual([false, false]);
        await holder.unlock();
      }
    });
  });
}
