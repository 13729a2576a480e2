// A waiter that stops after its last check-in is still granted the lock, but only for a third of a lease.
import { describe, expect } from 'vitest';
import { caughtUp, durationOf, LONG, SLACK, testWithProxy } from '../support/faults.js';
import { queuedTypes } from '../support/lock-types.js';
import { run } from '../support/processes.js';
import { failureOf, sleep, until } from '../support/waiting.js';

const test = testWithProxy().extend({ run });
const WATCHDOG = 6000;
const PATIENT = { watchdogTimeout: WATCHDOG, commandTimeout: 20_000 };

const queued = (client, name) => until(async () => (await client.inspect(name)).waiters.length > 0);

describe.concurrent('a frozen waiter', () => {
  test('in another process gets a third of the default lease', async ({ other, run, name }) => {
    const lock = other.getLock(name);
    const hold = await lock.lock();
    const waiter = run('wait', name);
    expect(await waiter.nextLine()).toBe('queued');
    waiter.freeze();
    await hold.release();
    expect(await lock.remainTimeToLive()).toSatisfy((left) => left > 5000 && left <= 10_000);
  });

  for (const type of queuedTypes) {
    for (const lease of [undefined, WATCHDOG, LONG]) {
      test(`for a ${type.title}, lease ${lease}, is soon passed`, async ({ connectByProxy, other, proxy, name }) => {
        const rival = type.openRival(other, name);
        const hold = await rival.lock();
        failureOf(type.open(connectByProxy(PATIENT), name).lock({ lease }));
        await queued(other, type.memberNames(name)[0]);
        proxy.swallow();
        await hold.release();
        expect(await durationOf(rival.lock())).toBeLessThan(WATCHDOG / 3 + SLACK);
        proxy.heal();
        proxy.cut();
      });
    }
  }

  test('at a condition is soon passed', async ({ connectByProxy, other, proxy, name }) => {
    const [lock, rival] = [connectByProxy(PATIENT).getLock(name), other.getLock(name)];
    failureOf(lock.withLock(() => lock.newCondition().await()));
    await queued(other, name);
    await rival.withLock(async () => {
      proxy.swallow();
      await rival.newCondition().signal();
    });
    expect(await durationOf(rival.lock())).toBeLessThan(WATCHDOG / 3 + SLACK);
    proxy.heal();
    proxy.cut();
  });
});

describe.concurrent('a live waiter', () => {
  async function handOver(lock, other, options) {
    const first = await other.getLock(lock.name).lock();
    const waiter = lock.lock(options);
    await caughtUp(lock);
    await first.release();
    return await waiter;
  }

  test('sends nothing but its acquire and its release for a short hold', async ({
    connectByProxy,
    other,
    proxy,
    name,
  }) => {
    const lock = connectByProxy({ watchdogTimeout: LONG }).getLock(name);
    await handOver(lock, other).then((hold) => hold.release());
    const sent = [];
    proxy.onCommand((command) => sent.push(...(command.join(' ').match(/(?<="verb":")(?:acquire|renew)/g) ?? [])));
    const hold = await handOver(lock, other);
    await sleep(50);
    await hold.release();
    expect(sent).toEqual(['acquire']);
  });

  test('soon has its whole renewed lease', async ({ connect, other, name }) => {
    const lock = connect({ watchdogTimeout: LONG }).getLock(name);
    await handOver(lock, other);
    await until(async () => (await lock.remainTimeToLive()) > 0.9 * LONG, 1000 + SLACK);
  });

  test('has its whole fixed lease from the start', async ({ connect, other, name }) => {
    const lock = connect({ watchdogTimeout: LONG }).getLock(name);
    await handOver(lock, other, { lease: LONG / 2 });
    expect(await lock.remainTimeToLive()).toBeGreaterThan(0.45 * LONG);
  });
});
