// The waiters of one condition share a check-in, which must still find every message that was lost.
import { describe, expect } from 'vitest';
import { durationOf, LONG, SLACK, testWithProxy } from '../support/faults.js';
import { failureOf, inParallel, sleep, until } from '../support/waiting.js';

const CHECK_IN = 1000;
const test = testWithProxy().extend({
  lock: async ({ connectByProxy, name }, use) =>
    use(connectByProxy({ watchdogTimeout: LONG, commandTimeout: 20_000 }).getLock(name)),
  parked: async ({ other, name }, use) =>
    use((count) =>
      until(async () => {
        const { holders, waiters } = await other.inspect(name);
        return holders.length === 0 && waiters.filter(({ condition }) => condition).length === count;
      }),
    ),
  signal: async ({ other, name }, use) => {
    const lock = other.getLock(name);
    await use((condition, how = 'signal') => lock.withLock(() => lock.newCondition(condition)[how]()));
  },
});

const awaitAt = (lock, condition, ...wait) => lock.withLock(() => lock.newCondition(condition).await(...wait));
const loseMessages = (proxy) =>
  proxy
    .links()
    .find((link) => link.subscribed)
    .swallow();

describe.concurrent('waiters at a condition', () => {
  test('cost one command a second, however many they are', async ({ lock, parked, signal, proxy }) => {
    const waits = inParallel(200, () => awaitAt(lock, 'a'));
    await parked(200);
    const [before, start] = [proxy.commands('EVALSHA'), performance.now()];
    let keys = 0;
    proxy.onCommand(([name, _, count]) => {
      if (name === 'EVALSHA') keys += Number(count);
    });
    await until(() => proxy.commands('EVALSHA') >= before + 2);
    expect(keys).toBeLessThanOrEqual((performance.now() - start) / CHECK_IN + 1);
    await signal('a', 'signalAll');
    expect(await waits).not.toContain(false);
  });

  test('are all woken although no message arrives', async ({ lock, parked, signal, proxy }) => {
    const waits = inParallel(20, () => awaitAt(lock, 'a'));
    await parked(20);
    loseMessages(proxy);
    await signal('a', 'signalAll');
    expect(await durationOf(waits)).toBeLessThan(CHECK_IN + SLACK);
  });

  test('are not hidden by an older one at another condition', async ({ lock, parked, signal, proxy }) => {
    failureOf(awaitAt(lock, 'a'));
    const younger = awaitAt(lock, 'b');
    await parked(2);
    loseMessages(proxy);
    await signal('b');
    expect(await durationOf(younger)).toBeLessThan(CHECK_IN + SLACK);
  });

  test('that gave up are not hidden by an older one that still waits', async ({ lock, parked, other, proxy, name }) => {
    const controller = new AbortController();
    failureOf(awaitAt(lock, 'a'));
    const younger = failureOf(awaitAt(lock, 'a', { signal: controller.signal }));
    await parked(2);
    const hold = await other.getLock(name).lock(LONG);
    controller.abort();
    await until(async () => (await other.inspect(name)).waiters.some(({ condition }) => !condition));
    await sleep(100);
    loseMessages(proxy);
    await hold.release();
    expect(await durationOf(younger)).toBeLessThan(CHECK_IN + SLACK);
  });

  test('all wake when Redis has forgotten them', async ({ lock, parked, redis, name }) => {
    const waits = inParallel(50, () => awaitAt(lock, 'a'));
    await parked(50);
    await redis.server.admin.del(await redis.keysOf(name));
    expect(await durationOf(waits)).toBeLessThan(CHECK_IN + SLACK);
  });
});
