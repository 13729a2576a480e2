import { describe, expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { criticalSection } from './support/observers.js';
import { failureOf, inParallel, sleep, until } from './support/waiting.js';

const test = testOn();
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

/** Has `join(lock, index)` reach Redis for each lock in turn, and gives the promises. */
async function queueInOrder(locks, join) {
  const waits = [];
  for (const [index, lock] of locks.entries()) {
    waits.push(join(lock, index));
    await lock.isLocked();
  }
  return waits;
}

describe.concurrent('a fair lock', () => {
  test('serves waiters of several clients in arrival order', async ({ client, connect, name }) => {
    const clients = [client, connect(), connect()];
    const hold = await client.getFairLock(name).lock();
    const served = [];
    const locks = upTo(30).map((index) => clients[Math.floor(index / 2) % 3].getFairLock(name));
    const waits = await queueInOrder(locks, (lock, index) => lock.withLock(() => served.push(index), { wait: 20_000 }));
    await hold.release();
    await Promise.all(waits);
    expect(served).toEqual(upTo(30));
  });

  test('serves 500 calls of one tick in call order', async ({ client, name }) => {
    const lock = client.getFairLock(name);
    const served = [];
    await inParallel(500, (index) => lock.withLock(() => served.push(index)));
    expect(served).toEqual(upTo(500));
  });

  test('keeps the order when leases end and nobody unlocks', async ({ client, other, name }) => {
    const hold = await client.getFairLock(name).lock();
    const served = [];
    const locks = upTo(4).map((index) => (index % 2 ? client : other).getFairLock(name));
    const waits = await queueInOrder(locks, (lock, index) => lock.tryLock(20_000, 500).then(() => served.push(index)));
    await hold.release();
    await Promise.all(waits);
    expect(served).toEqual(upTo(4));
  });

  test('keeps the order when waiters leave from the head, middle and tail', async ({ client, other, name }) => {
    const hold = await client.getFairLock(name).lock();
    const controller = new AbortController();
    const served = [];
    const locks = upTo(7).map(() => other.getFairLock(name));
    const waits = await queueInOrder(locks, (lock, index) =>
      index % 3 === 0 ? failureOf(lock.lock({ signal: controller.signal })) : lock.withLock(() => served.push(index)),
    );
    controller.abort();
    waits.push(other.getFairLock(name).withLock(() => served.push('latecomer')));
    await hold.release();
    await Promise.all(waits);
    expect(served).toEqual([1, 2, 4, 5, 'latecomer']);
  });

  test('keeps the place of a waiter through a long wait', async ({ client, other, connect, name }) => {
    const hold = await client.getFairLock(name).lock();
    const served = [];
    const first = other.getFairLock(name).withLock(() => served.push('first'));
    // Longer than a silent waiter is kept.
    await sleep(6000);
    const latecomer = connect().getFairLock(name);
    const second = latecomer.withLock(() => served.push('second'));
    await latecomer.isLocked();
    await hold.release();
    await Promise.all([first, second]);
    expect(served).toEqual(['first', 'second']);
  });

  test('does not let the holder jump back in ahead of a waiter', async ({ client, other, name }) => {
    const lock = client.getFairLock(name);
    const hold = await lock.lock();
    const [waiter] = await queueInOrder([other.getFairLock(name)], (theirs) => theirs.tryLock(10_000));
    await hold.release();
    expect(await lock.tryLock()).toBe(false);
    expect(await waiter).toBe(true);
  });

  test('reserves no place for a failed attempt', async ({ client, other, name }) => {
    const lock = client.getFairLock(name);
    await lock.lock();
    expect(await inParallel(5, () => other.getFairLock(name).tryLock())).not.toContain(true);
    await lock.unlock();
    expect(await lock.tryLock()).toBe(true);
  });

  test('keeps its queue through forceUnlock', async ({ client, other, name }) => {
    await client.getFairLock(name).lock();
    const served = [];
    const locks = upTo(3).map(() => other.getFairLock(name));
    const waits = await queueInOrder(locks, (lock, index) => lock.withLock(() => served.push(index)));
    await client.getFairLock(name).forceUnlock();
    await Promise.all(waits);
    expect(served).toEqual([0, 1, 2]);
  });
});

describe('a plain lock', () => {
  test('serves clients in arrival order', async ({ client, connect, name }) => {
    const hold = await client.getLock(name).lock();
    const served = [];
    const locks = upTo(6).map(() => connect().getLock(name));
    const waits = await queueInOrder(locks, (lock, index) => lock.withLock(() => served.push(index)));
    await hold.release();
    await Promise.all(waits);
    expect(served).toEqual(upTo(6));
  });

  // Work that never yields to the event loop is the hardest case: only the time bound ends local passing.
  for (const [pace, work] of Object.entries({ 'never yield': () => {}, 'do I/O': () => sleep(1) })) {
    test(`is not kept from another client by busy tasks that ${pace}`, async ({ client, other, name }) => {
      const lock = client.getLock(name);
      let passes = 0;
      let busy = true;
      const tasks = inParallel(8, async () => {
        for (; busy; passes++) await lock.withLock(work);
      });
      try {
        for (let turn = 0; turn < 5; turn++) {
          const before = passes;
          await until(() => passes > before + 8);
          expect(await other.getLock(name).withLock(() => 'served', { wait: 5000 })).toBe('served');
        }
      } finally {
        busy = false;
        await tasks;
      }
    });
  }

  test('does not pass a fixed lease on to a renewed waiter, or the reverse', async ({ client, name }) => {
    const lock = client.getLock(name);
    const leases = [undefined, 600_000, undefined, 10_000, undefined];
    const left = await Promise.all(leases.map((lease) => lock.withLock(() => lock.remainTimeToLive(), { lease })));
    for (const [index, lease = 30_000] of leases.entries()) expect(Math.abs(left[index] - lease)).toBeLessThan(5000);
  });

  test('counts every pass of 16 clients', async ({ connect, redis, name }) => {
    const section = criticalSection();
    await inParallel(16, async () => {
      const lock = connect().getLock(name);
      for (let round = 0; round < 50; round++) await lock.withLock(() => section.pass());
    });
    expect(section).toMatchObject({ passes: 800, mostInside: 1 });
    expect(await redis.keysOf(name)).toEqual([]);
  });

  test('stays exclusive and ends free when many waits time out', async ({ client, other, name }) => {
    const sections = upTo(5).map(criticalSection);
    await inParallel(32, async (task) => {
      for (let round = 0; round < 40; round++) {
        const index = (task + round * 3) % 5;
        const lock = (task % 2 ? client : other).getLock(`${name}:${index}`);
        if (!(await lock.tryLock(round % 4))) continue;
        await sections[index].pass();
        await lock.unlock();
      }
    });
    for (const [index, section] of sections.entries()) {
      expect(section.mostInside).toBe(1);
      expect(await client.getLock(`${name}:${index}`).tryLock(5000)).toBe(true);
    }
  });
});
