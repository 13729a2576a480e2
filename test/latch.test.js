import { getEventListeners } from 'node:events';
import { ClientClosedError, ConnectionError, KeyClashError, TimeUnit } from 'redis-baton';
import { describe, expect } from 'vitest';
import { COMMAND_TIMEOUT, durationOf, isScript, LONG, noKeyLeft, SLACK, testWithProxy } from './support/faults.js';
import { run } from './support/processes.js';
import { failureOf, inParallel, sleep, until, watch } from './support/waiting.js';

const test = testWithProxy().extend({
  run,
  latch: async ({ client, name }, use) => use(client.getCountDownLatch(name)),
  twin: async ({ other, name }, use) => use(other.getCountDownLatch(name)),
});
const YEAR = 365 * 86_400_000;

/** Resolves to a watch on the wait, once Redis has it. */
async function waitAt(latch, ...args) {
  const waiter = watch(latch.await(...args));
  await latch.getCount();
  return waiter;
}

/** Lets `send()` reach Redis, runs `meanwhile()`, and only then loses the reply, so that the call is sent again. */
async function resent(proxy, send, meanwhile) {
  const sent = proxy.onNext(isScript, (link) => link.replies.swallow());
  const result = send();
  const link = await sent;
  await meanwhile();
  link.cut();
  return result;
}

const call = (latch, method) => (['trySetCount', 'await'].includes(method) ? latch[method](1) : latch[method]());

const untilCount = (latch, count) => until(async () => (await latch.getCount()) === count);

describe.concurrent('the count', () => {
  test('is open while it is not set', async ({ latch, redis, name }) => {
    expect([await latch.getCount(), await latch.await(), await latch.await(0)]).toEqual([0, true, true]);
    await noKeyLeft(redis, name);
    await latch.countDown();
    expect([await latch.getCount(), await latch.delete()]).toEqual([0, false]);
  });

  test('is set by one caller, and again only after zero', async ({ latch, twin }) => {
    const results = await inParallel(10, (index) => [latch, twin][index % 2].trySetCount(2));
    expect(results.filter(Boolean)).toEqual([true]);
    await twin.countDown();
    expect([await latch.trySetCount(5), await latch.getCount()]).toEqual([false, 1]);
    await inParallel(3, () => twin.countDown());
    expect([await latch.trySetCount(5), await twin.getCount()]).toEqual([true, 5]);
  });

  test('loses none of many simultaneous steps', async ({ latch, twin }) => {
    await latch.trySetCount(1001);
    await inParallel(1000, (index) => [latch, twin][index % 2].countDown());
    expect(await latch.getCount()).toBe(1);
  });

  test('outlasts its client and its waiters', async ({ client, latch, twin, redis, name }) => {
    await latch.trySetCount(2);
    await latch.countDown();
    await latch.await(20);
    await client.close();
    const [key] = await redis.keysOf(name);
    expect(await redis.server.admin.pttl(key)).toBeGreaterThan(9 * YEAR);
    expect(await twin.getCount()).toBe(1);
  });

  for (const ending of ['countDown', 'delete']) {
    test(`leaves no key soon after ${ending}`, async ({ latch, redis, name }) => {
      await latch.trySetCount(1);
      const waiter = await waitAt(latch);
      await latch[ending]();
      expect(await waiter.done).toBe(true);
      expect(await durationOf(noKeyLeft(redis, name))).toBeLessThan(2 * COMMAND_TIMEOUT + SLACK);
    });
  }

  test('forgets the ids of old steps', async ({ latch, redis, name }) => {
    await latch.trySetCount(1e6);
    await inParallel(200, () => latch.countDown());
    await sleep(2 * COMMAND_TIMEOUT + 200);
    await latch.countDown();
    const [key] = await redis.keysOf(name);
    expect(await redis.server.admin.hlen(key)).toBeLessThan(10);
  });
});

describe.concurrent('waiters', () => {
  test('all pass at zero, and none before', async ({ latch, twin }) => {
    await latch.trySetCount(2);
    const waiters = await inParallel(200, (index) => waitAt([latch, twin][index % 2]));
    await latch.countDown();
    expect(await twin.await(50)).toBe(false);
    expect(waiters.filter(({ settled }) => settled)).toEqual([]);
    await latch.countDown();
    expect(await Promise.all(waiters.map(({ done }) => done))).toEqual(Array(200).fill(true));
  });

  test('pass when the latch is deleted', async ({ latch, twin }) => {
    await latch.trySetCount(5);
    const waiter = await waitAt(latch);
    expect([await twin.delete(), await waiter.done, await twin.getCount()]).toEqual([true, true, 0]);
  });

  test('pass although the count is set again at once', async ({ latch, twin }) => {
    await latch.trySetCount(1);
    const waiter = await waitAt(latch, 5000);
    await Promise.all([twin.countDown(), twin.trySetCount(1)]);
    expect([await waiter.done, await latch.await(0)]).toEqual([true, false]);
  });

  test('never pass the next count on the strength of the last', async ({ latch }) => {
    for (let round = 0; round < 20; round++) {
      await latch.trySetCount(1);
      const waiter = await waitAt(latch);
      await Promise.all([latch.countDown(), latch.trySetCount(1)]);
      expect(await Promise.all([latch.await(5), waiter.done])).toEqual([false, true]);
    }
  });

  test('time out, in any unit', async ({ latch }) => {
    await latch.trySetCount(1);
    for (const args of [[200], [0.2, TimeUnit.SECONDS], [{ wait: 200 }]]) {
      const start = performance.now();
      expect(await latch.await(...args)).toBe(false);
      expect(performance.now() - start).toBeGreaterThan(195);
    }
  });

  test('abort one by one, and leave no listener', async ({ latch }) => {
    await latch.trySetCount(1);
    const [stopped, kept] = [new AbortController(), new AbortController()];
    const first = await waitAt(latch, { signal: stopped.signal });
    const second = await waitAt(latch, { signal: kept.signal });
    stopped.abort('enough');
    expect(await failureOf(first.done)).toBe('enough');
    expect(await failureOf(latch.await({ signal: stopped.signal }))).toBe('enough');
    await latch.countDown();
    expect(await second.done).toBe(true);
    expect(getEventListeners(kept.signal, 'abort')).toEqual([]);
  });

  test('are rejected by close', async ({ client, latch, twin }) => {
    await latch.trySetCount(1);
    const waiter = await waitAt(latch);
    await client.close();
    expect(await failureOf(waiter.done)).toBeInstanceOf(ClientClosedError);
    for (const method of ['trySetCount', 'countDown', 'await', 'getCount', 'delete']) {
      expect(await failureOf(call(latch, method)), method).toBeInstanceOf(ClientClosedError);
    }
    expect(await twin.getCount()).toBe(1);
  });

  test('one that is cut off passes although a new count is set', async ({ connectByProxy, twin, proxy, name }) => {
    await twin.trySetCount(1);
    const waiter = await waitAt(connectByProxy({ watchdogTimeout: LONG }).getCountDownLatch(name));
    proxy.refuse();
    await twin.countDown();
    await twin.trySetCount(1);
    proxy.heal();
    await until(() => waiter.settled);
    expect(await twin.getCount()).toBe(1);
  });

  test('meet across processes, of which one is killed', async ({ run, latch, redis, name }) => {
    await latch.trySetCount(4);
    const [victim, ...rest] = [1, 2, 3].map(() => run('rendezvous', name));
    for (const program of [victim, ...rest]) expect(await program.nextLine()).toBe('waiting');
    await victim.kill();
    expect(await latch.getCount()).toBe(1);
    await latch.countDown();
    for (const program of rest) expect([await program.nextLine(), await program.exitCode]).toEqual(['true', 0]);
    await noKeyLeft(redis, name);
  });
});

describe.concurrent('misuse', () => {
  test('bad arguments send nothing', async ({ client, latch, proxy }) => {
    expect(() => client.getCountDownLatch()).toThrow(TypeError);
    expect(() => client.getCountDownLatch('')).toThrow(RangeError);
    for (const count of [0, -1, 1.5, Infinity]) await expect(latch.trySetCount(count)).rejects.toThrow(RangeError);
    for (const count of [undefined, '2', NaN]) await expect(latch.trySetCount(count)).rejects.toThrow(TypeError);
    for (const wait of ['5', NaN, { lease: 5 }, { signal: 1 }])
      await expect(latch.await(wait)).rejects.toThrow(TypeError);
    expect(proxy.commands('EVALSHA')).toBe(0);
  });

  test('a latch does not touch a lock or a semaphore', async ({ other, client, name }) => {
    const holds = [await other.getLock(`${name}/0`).lock(), await other.getSemaphore(`${name}/1`, 2).acquire()];
    for (const [index, hold] of holds.entries()) {
      const latch = client.getCountDownLatch(`${name}/${index}`);
      for (const method of ['trySetCount', 'countDown', 'await', 'delete']) {
        expect(await failureOf(call(latch, method)), method).toBeInstanceOf(KeyClashError);
      }
      await hold.extend(LONG);
    }
  });

  test('nor they a latch, until it has opened', async ({ other, latch, name }) => {
    await latch.trySetCount(1);
    expect(await failureOf(other.getLock(name).lock())).toBeInstanceOf(KeyClashError);
    expect(await failureOf(other.getSemaphore(name, 2).acquire())).toBeInstanceOf(KeyClashError);
    expect(await latch.getCount()).toBe(1);
    await latch.countDown();
    expect(await other.getLock(name).tryLock()).toBe(true);
  });
});

describe.concurrent('a resent', () => {
  // A call that must count once is sent again only within the command timeout, which has to outlast `meanwhile()`.
  const testPatiently = test.extend({
    client: async ({ connectByProxy }, use) => use(connectByProxy({ commandTimeout: 20_000 })),
  });

  testPatiently('countDown counts once', async ({ latch, twin, proxy }) => {
    await latch.trySetCount(3);
    await resent(
      proxy,
      () => latch.countDown(),
      () => untilCount(twin, 2),
    );
    expect(await twin.getCount()).toBe(2);
  });

  for (const [method, result] of [
    ['countDown', undefined],
    ['delete', true],
  ]) {
    testPatiently(`${method} spares the next count`, async ({ latch, twin, proxy }) => {
      await latch.trySetCount(1);
      expect(
        await resent(
          proxy,
          () => latch[method](),
          () => until(() => twin.trySetCount(7)),
        ),
      ).toBe(result);
      expect(await twin.getCount()).toBe(7);
    });
  }

  testPatiently('trySetCount keeps its answer, and does not close an opened latch', async ({ latch, twin, proxy }) => {
    await latch.getCount();
    const open = () => untilCount(twin, 1).then(() => twin.countDown());
    expect(await resent(proxy, () => latch.trySetCount(1), open)).toBe(true);
    expect(await twin.getCount()).toBe(0);
  });
});

describe.concurrent('faults', () => {
  for (const next of [0, 1]) {
    test(`a waiter passes although its message is lost: the count is ${next} by then`, async ({
      latch,
      twin,
      proxy,
    }) => {
      await latch.trySetCount(1);
      const waiter = await waitAt(latch, 5000);
      await until(() => proxy.links().some((link) => link.subscribed));
      for (const link of proxy.links()) if (link.subscribed) link.swallow();
      await Promise.all([twin.countDown(), next && twin.trySetCount(next)]);
      expect(await waiter.done).toBe(true);
    });
  }

  test('an outage fails bounded calls, and an unbounded wait rides it out', async ({ latch, twin, proxy }) => {
    await latch.trySetCount(1);
    const waiter = await waitAt(latch);
    proxy.refuse();
    for (const error of await Promise.all([latch.await(50), latch.countDown(), latch.getCount()].map(failureOf))) {
      expect(error).toBeInstanceOf(ConnectionError);
    }
    expect([waiter.settled, await twin.getCount()]).toEqual([false, 1]);
    await twin.countDown();
    proxy.heal();
    expect(await waiter.done).toBe(true);
  });

  test('a countDown that arrives after its caller gave up does nothing', async ({ latch, twin, proxy }) => {
    await latch.trySetCount(2);
    const stuck = [];
    proxy.onCommand((command, link) => {
      if (!isScript(command)) return;
      link.requests.hold();
      stuck.push(link);
    });
    expect(await failureOf(latch.countDown())).toBeInstanceOf(ConnectionError);
    await sleep(COMMAND_TIMEOUT);
    proxy.heal();
    for (const link of stuck) link.requests.deliver();
    expect([await twin.await(200), await twin.getCount()]).toEqual([false, 2]);
  });
});
