import { createClient, LockLostError, NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { canTake, criticalSection } from './support/observers.js';
import { startServer } from './support/server.js';
import { abortOf, failureOf, inParallel, sleep, until } from './support/waiting.js';

const test = testOn().extend({
  names: async ({ name }, use) => use(['a', 'b', 'c'].map((suffix) => `${name}:${suffix}`)),
});

const lockedStates = (client, names) => Promise.all(names.map((name) => client.getLock(name).isLocked()));

describe.concurrent('a multi-lock', () => {
  test('holds each member as the ordinary lock of that name', async ({ client, other, names }) => {
    for (const lock of [client.getMultiLock(...names), client.getMultiLock(names)]) {
      await lock.lock();
      for (const name of names) expect(await other.getLock(name).tryLock()).toBe(false);
      await lock.unlock();
      expect(await lockedStates(other, names)).toEqual([false, false, false]);
    }
  });

  test('takes none when any one member is taken', async ({ client, other, names }) => {
    for (const taken of names) {
      const hold = await other.getLock(taken).lock();
      for (const wait of [0, 50]) {
        expect(await client.getMultiLock(names).tryLock(wait)).toBe(false);
        expect(await lockedStates(client, names)).toEqual(names.map((name) => name === taken));
      }
      await hold.release();
    }
  });

  test('lets go of a partial set when its wait is aborted', async ({ client, other, names }) => {
    await other.getLock(names[2]).lock();
    const error = await failureOf(client.getMultiLock(names).lock({ signal: AbortSignal.timeout(100) }));
    expect(error.name).toBe('TimeoutError');
    // An abort rejects at once, without waiting for the releases.
    await until(async () => !(await lockedStates(client, names.slice(0, 2))).includes(true));
    expect(await lockedStates(client, names)).toEqual([false, false, true]);
  });

  test('waits for members that come free one by one', async ({ client, other, names }) => {
    const holds = await Promise.all(names.map((name) => other.getLock(name).lock()));
    const waiter = client.getMultiLock(names).tryLock(20_000);
    for (const hold of holds.reverse()) {
      await client.getLock(names[0]).isLocked();
      await hold.release();
    }
    expect(await waiter).toBe(true);
    expect(await lockedStates(other, names)).toEqual([true, true, true]);
  });

  test('starts a fixed lease when the last member is held', async ({ client, other, names }) => {
    const hold = await other.getLock(names[2]).lock();
    const waiter = client.getMultiLock(names).lock(10_000);
    await sleep(2500);
    await hold.release();
    await waiter;
    for (const left of await Promise.all(names.map((name) => other.getLock(name).remainTimeToLive()))) {
      expect(left).toBeGreaterThan(8000);
      expect(left).toBeLessThan(11_000);
    }
  });

  test('does not deadlock with one in the opposite order', async ({ client, other, names }) => {
    const section = criticalSection();
    await inParallel(8, async (task) => {
      const lock = (task < 4 ? client : other).getMultiLock(task % 2 ? names : names.toReversed());
      for (let round = 0; round < 10; round++) await lock.withLock(() => section.pass());
    });
    expect(section).toMatchObject({ passes: 80, mostInside: 1 });
  });

  test('keeps each member exclusive among overlapping sets', async ({ client, other, names }) => {
    const sections = names.map(criticalSection);
    await inParallel(6, async (task) => {
      const pair = [task % 3, (task + 1) % 3];
      const lock = (task % 2 ? client : other).getMultiLock(pair.map((index) => names[index]));
      for (let round = 0; round < 10; round++) {
        await lock.withLock(() => Promise.all(pair.map((index) => sections[index].pass())));
      }
    });
    for (const section of sections) expect(section).toMatchObject({ passes: 40, mostInside: 1 });
  });

  test('counts a repeated member once', async ({ client, other, names: [a, b] }) => {
    const lock = client.getMultiLock(a, b, a, client.getLock(a), client.getFairLock(b));
    expect(await lock.tryLock()).toBe(true);
    expect(await lockedStates(other, [a, b])).toEqual([true, true]);
    await lock.unlock();
    expect(await lockedStates(other, [a, b])).toEqual([false, false]);
  });

  test('writes when given both sides of one name', async ({ client, other, name }) => {
    const sides = client.getReadWriteLock(name);
    const lock = client.getMultiLock(sides.readLock(), sides.writeLock());
    expect(await lock.tryLock()).toBe(true);
    expect(await other.getReadWriteLock(name).readLock().tryLock()).toBe(false);
    await lock.unlock();
    expect(await canTake(other.getLock(name))).toBe(true);
  });

  test('takes each kind of member in its own mode', async ({ client, other, names: [a, b, c] }) => {
    const lock = client.getMultiLock(client.getFairLock(a), client.getReadWriteLock(b).readLock(), c);
    await lock.lock();
    expect(await canTake(other.getReadWriteLock(b).readLock())).toBe(true);
    for (const name of [a, b, c]) expect(await canTake(other.getLock(name))).toBe(false);
    await lock.unlock();
    for (const name of [a, b, c]) expect(await canTake(other.getLock(name))).toBe(true);
  });

  test('takes another multi-lock as a member', async ({ client, other, names: [a, b, c] }) => {
    const lock = client.getMultiLock(client.getMultiLock(a, b), b, c);
    expect(await lock.withLock(() => lockedStates(other, [a, b, c]), { wait: 0 })).toEqual([true, true, true]);
  });

  test('spans servers, where one name is two locks', async ({ client, other, name }) => {
    const server = await startServer();
    try {
      await using remote = createClient(server.url);
      const lock = client.getMultiLock(name, remote.getLock(name));
      const states = () => Promise.all([other, remote].map((each) => each.getLock(name).isLocked()));
      expect(await lock.withLock(states)).toEqual([true, true]);
      expect(await states()).toEqual([false, false]);

      const hold = await remote.detached(async () => remote.getLock(name).lock());
      expect(await lock.tryLock()).toBe(false);
      await until(async () => !(await other.getLock(name).isLocked()));
      const waiter = lock.withLock(states, { wait: 10_000 });
      await hold.release();
      expect(await waiter).toEqual([true, true]);
    } finally {
      await server.stop();
    }
  });

  test('re-enters a member that the caller holds, and leaves it held', async ({ client, other, names }) => {
    const member = client.getLock(names[1]);
    await member.lock();
    const lock = client.getMultiLock(names[0], member, names[2]);
    expect(await lock.tryLock()).toBe(true);
    await lock.unlock();
    expect(await lockedStates(other, names)).toEqual([false, true, false]);
    expect(member.getHoldCount()).toBe(1);
  });

  test('lets its holder re-enter a member', async ({ client, other, names }) => {
    await client.getMultiLock(names).withLock(async () => {
      expect(await canTake(client.getLock(names[1]))).toBe(true);
      expect(await lockedStates(other, names)).toEqual([true, true, true]);
    });
  });

  test('gives way to a caller that holds a later member and wants an earlier one', async ({ client, other, names }) => {
    const [a, b] = names;
    const order = [];
    let rival;
    await client.getLock(b).withLock(async () => {
      rival = other.getMultiLock(a, b).withLock(() => order.push('rival'));
      await until(() => client.getLock(a).isLocked());
      await client.getMultiLock(a, b).withLock(() => order.push('holder of b'), { wait: 20_000 });
    });
    await rival;
    expect(order).toEqual(['holder of b', 'rival']);
  });

  test('is lost with any member, and still frees the rest', async ({ client, other, names }) => {
    const hold = await client.getMultiLock(names).lock();
    await other.getLock(names[1]).forceUnlock();
    expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
    expect(hold.isValid()).toBe(false);
    await expect(hold.release()).rejects.toThrow(LockLostError);
    expect(await lockedStates(other, names)).toEqual([false, false, false]);
  });

  test('is locked, but not held, when only one member is', async ({ client, other, names }) => {
    const lock = client.getMultiLock(names);
    await client.getLock(names[1]).lock();
    expect([await lock.isLocked(), lock.isHeld()]).toEqual([true, false]);
    await expect(lock.unlock()).rejects.toThrow(NotHeldError);
    expect(await lockedStates(other, names)).toEqual([false, true, false]);
    expect(await lock.forceUnlock()).toBe(true);
    expect(await lock.isLocked()).toBe(false);
  });
});

test('a multi-lock takes 10 000 members, all or none', async ({ client, other, redis, name }) => {
  const names = Array.from({ length: 10_000 }, (_, index) => `${name}:${index}`);
  const lock = client.getMultiLock(names);
  expect(await lock.tryLock()).toBe(true);
  expect(await redis.keysOf(name)).toHaveLength(10_000);
  await lock.unlock();
  expect(await redis.keysOf(name)).toEqual([]);

  await other.getLock(names.at(-1)).lock();
  expect(await lock.tryLock()).toBe(false);
  expect(await redis.keysOf(name)).toHaveLength(1);
});

test('a fenced member has its token, whichever duplicate comes first', async ({ client, name }) => {
  const fenced = client.getFencedLock(name);
  for (const multi of [client.getMultiLock(name, fenced), client.getMultiLock(fenced, name)]) {
    expect(await multi.withLock(() => fenced.currentHold().token)).toBeGreaterThan(0);
  }
});

test('a try that has the first member outlasts a rival that has only the second', async ({ client, name }) => {
  const server = await startServer();
  const [near, far] = [createClient(server.url), createClient(server.url)];
  const rival = await far.getLock(`${name}:b`).lock();
  await Promise.all([client.getLock(name).isLocked(), near.getLock(name).isLocked()]);
  client.once('acquired', () =>
    near
      .getLock(name)
      .isLocked()
      .then(() => rival.release()),
  );

  expect(await client.getMultiLock(`${name}:a`, near.getLock(`${name}:b`)).tryLock()).toBe(true);
  await Promise.all([near, far].map((each) => each.close({ grace: 0 })));
  await server.stop();
});

describe.concurrent('in Redisson mode', () => {
  test('it waits for its members in the order given, nested ones too', async ({ connect, name }) => {
    const [client, other] = [connect({ redisson: true }), connect({ redisson: true })];
    const [a, b, c] = ['a', 'b', 'c'].map((member) => `${name}:${member}`);
    const hold = await other.getMultiLock(a, b, c).lock();
    const waiter = client.getMultiLock(client.getMultiLock(c, a), b, c).lock();
    const waiters = () => Promise.all([a, b, c].map(async (each) => (await other.inspect(each)).waiters.length));
    await until(async () => (await waiters()).includes(1));
    expect(await waiters()).toEqual([0, 0, 1]);
    await hold.release();
    await (await waiter).release();
  });

  test("Java's form with a group's name is refused", ({ connect, client }) => {
    expect(() => connect({ redisson: true }).getMultiLock('group', ['a', 'b'])).toThrow(TypeError);
    expect(() => connect({ redisson: true }).getMultiLock('group', ['a', 'b'])).toThrow(/another kind of lock/);
    expect(connect({ redisson: true }).getMultiLock(['a', 'b']).name).toBe('a, b');
    expect(client.getMultiLock('group', ['a', 'b']).name).toBe('a, b, group');
  });
});
