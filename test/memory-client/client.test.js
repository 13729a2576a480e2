import { BatonError, Client, KeyClashError, LockLostError, LockTimeoutError } from 'redis-baton';
import { createMemoryClient, MemoryStore } from 'redis-baton/testing';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { testOnVirtualClock } from '../support/memory.js';
import { abortOf, failureOf, inParallel, watch } from '../support/waiting.js';

const HOUR = 3_600_000;

function pair(options) {
  const store = new MemoryStore();
  return [createMemoryClient({ store, ...options }), createMemoryClient({ store, ...options })];
}

/** As another process would: the caller is not the holder. */
const take = (client, name, lease) => client.detached(() => client.getLock(name).lock(lease));

describe('a memory client', () => {
  test("is the main entry point's Client, and raises its errors", async () => {
    const [client, other] = pair();
    await take(other, 'a');
    expect(client).toBeInstanceOf(Client);
    expect(await failureOf(client.getLock('a').lock({ wait: 0 }))).toBeInstanceOf(LockTimeoutError);
    const clash = await failureOf(client.getSemaphore('a', 2).acquire());
    expect([clash instanceof KeyClashError, clash instanceof BatonError]).toEqual([true, true]);
    expect(clash.message).toBe('Lock "a": the name is in use as a lock. Use it the same way, or choose another.');
  });

  test('shares locks only with the same store and prefix, and spin locks with any prefix', async () => {
    const store = new MemoryStore();
    const holder = createMemoryClient({ store });
    await Promise.all([holder.getLock('a').lock(), holder.getSpinLock('a').lock()]);
    const seenBy = (client) => Promise.all([client.getLock('a').isLocked(), client.getSpinLock('a').isLocked()]);
    expect(await seenBy(createMemoryClient({ store }))).toEqual([true, true]);
    expect(await seenBy(createMemoryClient({ store, prefix: 'other:' }))).toEqual([false, true]);
    expect(await seenBy(createMemoryClient())).toEqual([false, false]);
  });

  test('checks its options', () => {
    for (const options of [
      { store: {} },
      { stor: new MemoryStore() },
      { watchdogTimeout: '5' },
      'redis://localhost',
      5,
    ]) {
      expect(() => createMemoryClient(options), JSON.stringify(options)).toThrow(TypeError);
    }
    expect(createMemoryClient({ replicas: 2, redisson: true })).toBeInstanceOf(Client);
  });

  test('is inspected and listed', async () => {
    const [client, other] = pair({ label: 'billing' });
    const { token } = await client.getFencedLock('order:1').lock(HOUR);
    const waiter = watch(other.getLock('order:1').lock());
    await client.getCountDownLatch('order:2').trySetCount(2);
    await client.getSemaphore('stock', 3).acquire(2);

    const listed = [];
    for await (const info of other.list('order:*')) listed.push(info);
    const who = { label: 'billing', pid: process.pid, mode: 'exclusive' };
    expect(listed).toMatchObject([
      { name: 'order:1', type: 'lock', holders: [{ ...who, token }], waiters: [who] },
      { name: 'order:2', type: 'latch', count: 2 },
    ]);
    expect(await other.inspect('stock')).toMatchObject({ type: 'semaphore', permits: 3, holders: [{ permits: 2 }] });
    expect(await other.describeServers()).toEqual([{ address: 'memory', confirmations: 0 }]);
    await other.close();
    expect(waiter.settled).toBe(true);
  });

  test('makes a RedLock with clients of other stores', async () => {
    const clients = [1, 2, 3].map(() => createMemoryClient());
    const open = () => clients[0].getRedLock(clients.map((client) => client.getLock('a')));
    await open().withLock(async () => expect(await clients[0].detached(() => open().tryLock())).toBe(false));
    expect(await open().tryLock(1000)).toBe(true);
  });

  test("leaves a named owner's spin lock alone when another of its attempts is aborted", async () => {
    const [client, other] = pair();
    await client.getSpinLock('a', { owner: 'job' }).lock();
    for (let turns = 0; turns < 8; turns++) {
      const controller = new AbortController();
      const attempt = other.getSpinLock('a', { owner: 'job' }).lock({ signal: controller.signal });
      for (let turn = 0; turn < turns; turn++) await undefined;
      controller.abort();
      await attempt.catch(() => {});
      expect(await other.getSpinLock('a').isLocked()).toBe(true);
    }
  });

  test('lets timers run beside an endless loop of calls', async () => {
    const [client, other] = pair();
    const hold = await take(other, 'a');
    setTimeout(() => hold.release(), 5);
    while (!(await client.getLock('a').tryLock()));
    expect(hold.isValid()).toBe(false);
  });

  test('serves 20,000 waiters in order', async () => {
    const [client, other] = pair();
    const hold = await other.getSemaphore('a', 1).acquire();
    const order = [];
    const all = inParallel(20_000, (index) => client.getSemaphore('a', 1).withPermits(1, () => order.push(index)));
    await hold.release();
    await all;
    expect(order).toEqual([...Array(20_000).keys()]);
  });
});

describe('under fake timers', () => {
  afterEach(() => vi.useRealTimers());

  for (const advance of ['advanceTimersByTime', 'advanceTimersByTimeAsync']) {
    test(`${advance} ends a wait and a fixed lease on time, and not a renewed hold`, async () => {
      vi.useFakeTimers();
      const [client, other] = pair();
      const [renewed, fixed] = [await take(other, 'a'), await take(other, 'b', 2 * HOUR)];
      const [refused, next] = [watch(client.getLock('a').tryLock(HOUR)), watch(client.getLock('b').lock())];
      const pass = (duration) => Promise.resolve(vi[advance](duration)).then(() => vi.advanceTimersByTimeAsync(0));

      await pass(HOUR - 1);
      expect([refused.settled, fixed.isValid()]).toEqual([false, true]);
      await pass(1);
      expect([await refused.done, next.settled]).toEqual([false, false]);
      await pass(HOUR + 1);
      expect([(await next.done).isValid(), renewed.isValid()]).toEqual([true, true]);
      expect(fixed.signal.reason).toBeInstanceOf(LockLostError);
    });
  }

  test('a client that was used under other timers follows the present ones', async () => {
    const [client, other] = pair();
    await take(other, 'a');
    for (const now of [0, Date.now() + HOUR]) {
      vi.useFakeTimers({ now });
      const refused = client.getLock('a').tryLock(60_000);
      await vi.advanceTimersByTimeAsync(60_000);
      expect(await refused).toBe(false);
      vi.useRealTimers();
    }
    expect(await client.getLock('a').tryLock(5)).toBe(false);
  });

  test('setting the time back changes nothing, and setting it forward is a pause', async () => {
    vi.useFakeTimers();
    const hold = await createMemoryClient().getLock('a').lock();
    vi.setSystemTime(Date.now() - HOUR);
    expect(hold.isValid()).toBe(true);
    vi.setSystemTime(Date.now() + HOUR);
    expect(hold.isValid()).toBe(false);
  });

  test('a wait ends although only Date is frozen', async () => {
    vi.setSystemTime(0);
    const [client, other] = pair();
    await take(other, 'a');
    expect(await client.getLock('a').tryLock(20)).toBe(false);
  });
});

describe('on the virtual clock', () => {
  const test = testOnVirtualClock();

  test('time skips to whatever the test waits for', async ({ client, other, clock, name }) => {
    const start = clock.now();
    const { signal } = await take(other, name, HOUR);
    expect(await client.getLock(name).tryLock(60_000)).toBe(false);
    expect(clock.now() - start).toBe(60_000);
    expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
    await client.getLock(name).lock();
    expect(clock.now() - start).toBe(HOUR + 1);
  });

  test('a stall outlasts a renewed hold, which a sleep does not', async ({ client, clock, name }) => {
    const hold = await client.getLock(name).lock();
    await clock.sleep(60_000);
    expect(hold.isValid()).toBe(true);
    clock.stall(60_000);
    expect(hold.isValid()).toBe(false);
  });
});
