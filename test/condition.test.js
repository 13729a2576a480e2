import { ClientClosedError, ConnectionError, LockLostError, NotHeldError, TimeUnit } from 'redis-baton';
import { describe, expect } from 'vitest';
import { isScript, LEASE, LONG, noKeyLeft, testWithProxy } from './support/faults.js';
import { canTake, criticalSection } from './support/observers.js';
import { run } from './support/processes.js';
import { abortOf, failureOf, gate, inParallel, sleep, until, watch } from './support/waiting.js';

const test = testWithProxy().extend({
  run,
  lock: async ({ client, name }, use) => use(client.getLock(name)),
  rival: async ({ other, name }, use) => use(other.getLock(name)),
});

/** Takes `lock` and awaits its condition. Resolves once asleep, to a watch on the outcome, with the `hold`. */
async function fallAsleep(lock, { condition, lease, ...options } = {}) {
  const holding = gate();
  const awaitCondition = (hold) => {
    holding.open(hold);
    return lock.newCondition(condition).await(options);
  };
  const sleeper = watch(lock.withLock(awaitCondition, { lease }));
  sleeper.hold = await holding.opened;
  await until(async () => !(await lock.isLocked()));
  return sleeper;
}

const signal = (lock, condition) => lock.withLock(() => lock.newCondition(condition).signal());
const signalAll = (lock) => lock.withLock(() => lock.newCondition().signalAll());

/** Expects that no signal has reached `sleeper`: it would be ahead in the lock's queue. */
async function expectAsleep(sleeper, lock) {
  await lock.withLock(() => sleep(50));
  await lock.withLock(() => expect(sleeper.settled).toBe(false));
}

describe.concurrent('await', () => {
  for (const [title, open] of Object.entries({
    'plain lock': (client, name) => client.getLock(name),
    'fair lock': (client, name) => client.getFairLock(name),
    'fenced lock': (client, name) => client.getFencedLock(name),
    'write lock': (client, name) => client.getReadWriteLock(name).writeLock(),
  })) {
    test(`gives up every level of a ${title} and has all back`, async ({ client, rival, name }) => {
      const lock = open(client, name);
      const holds = [await lock.lock(), await lock.lock()];
      const signals = holds.map((hold) => hold.signal);
      const state = () => [...holds.map((hold) => hold.isValid()), ...signals.map(({ aborted }) => aborted)];
      const meanwhile = rival.withLock(async () => {
        await rival.newCondition().signal();
        return state();
      });

      expect(await lock.newCondition().await()).toBe(true);
      expect(await meanwhile).toEqual([false, false, false, false]);
      expect([lock.getHoldCount(), ...state()]).toEqual([2, true, true, false, false]);
      await lock.unlock();
      expect(await canTake(rival)).toBe(false);
      await lock.unlock();
      expect(await canTake(rival)).toBe(true);
    });
  }

  test('gives up a read hold that the writer took, too', async ({ client, rival, name }) => {
    const pair = client.getReadWriteLock(name);
    const [write, read] = [await pair.writeLock().lock(), await pair.readLock().lock()];
    const signalled = signal(rival);
    expect(await pair.writeLock().newCondition().await(5000)).toBe(true);
    await signalled;
    await write.release();
    expect([read.isValid(), await canTake(rival)]).toEqual([true, false]);
  });

  test('times out with the lock held, in any unit, and leaves nothing', async ({ lock, rival, redis, name }) => {
    await lock.lock();
    expect(await lock.newCondition().await(0)).toBe(false);
    for (const args of [[200], [0.2, TimeUnit.SECONDS], [{ wait: 200 }]]) {
      const start = performance.now();
      expect(await lock.newCondition().await(...args)).toBe(false);
      expect(performance.now() - start).toBeGreaterThan(195);
      expect([lock.isHeld(), await canTake(rival)]).toEqual([true, false]);
    }
    await lock.unlock();
    await noKeyLeft(redis, name);
  });

  for (const [ending, outcome] of [
    ['a timeout', false],
    ['an abort', 'enough'],
  ]) {
    test(`waits for the lock after ${ending}`, async ({ lock, rival }) => {
      const controller = new AbortController();
      await lock.lock();
      const visit = rival.withLock(async () => {
        if (outcome) controller.abort(outcome);
        // Past the command timeout too, which bounds only Redis's silence.
        await sleep(1600);
        return 'left';
      });
      await rival.isLocked();
      const options = { wait: outcome ? LONG : 300, signal: controller.signal };
      expect(
        await lock
          .newCondition()
          .await(options)
          .catch((reason) => reason),
      ).toBe(outcome);
      expect([lock.isHeld(), await canTake(rival), await visit]).toEqual([true, false, 'left']);
    });
  }

  test('keeps the lock if its signal has already aborted', async ({ lock }) => {
    await lock.lock();
    expect(await failureOf(lock.newCondition().await({ signal: AbortSignal.abort('early') }))).toBe('early');
    expect(lock.isHeld()).toBe(true);
  });

  test('outlasts a fixed lease, which then starts anew', async ({ lock }) => {
    const hold = await lock.lock(1000);
    const { signal } = hold;
    await lock.newCondition().await(1200);
    expect([hold.isValid(), signal.aborted]).toEqual([true, false]);
    expect(await lock.remainTimeToLive()).toBeGreaterThan(500);
    expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
  });

  test('comes back to a hold that is renewed', async ({ lock, rival }) => {
    const hold = await lock.lock();
    await lock.newCondition().await(10);
    expect([await rival.tryLock(1.3 * LEASE), hold.isValid()]).toEqual([false, true]);
  });

  test('works in a client without re-entry', async ({ connectByProxy, rival, name }) => {
    const sleeper = await fallAsleep(connectByProxy({ reentrant: false }).getLock(name));
    await signal(rival);
    expect(await sleeper.done).toBe(true);
  });

  test('started twice side by side leaves the hold sound', async ({ lock, rival }) => {
    const hold = await lock.lock();
    const [first] = await Promise.allSettled([lock.newCondition().await(50), lock.newCondition().await(50)]);
    expect([first.value, hold.isValid(), await canTake(rival)]).toEqual([false, true, false]);
    await hold.release();
    expect(await rival.tryLock(1000)).toBe(true);
  });

  test('that is aborted before Redis has answered keeps the lock', async ({ lock, rival }) => {
    const controller = new AbortController();
    const hold = await lock.lock();
    const waiting = lock.newCondition().await({ signal: controller.signal });
    controller.abort('enough');
    expect(await failureOf(waiting)).toBe('enough');
    expect([hold.isValid(), await canTake(rival)]).toEqual([true, false]);
    await hold.release();
    await signal(rival);
    expect(await rival.tryLock(1000)).toBe(true);
  });

  test('lets another flow of its own client in', async ({ lock }) => {
    const sleeper = await fallAsleep(lock);
    await signal(lock);
    expect(await sleeper.done).toBe(true);
  });

  test('takes nothing back for a hold that was released meanwhile', async ({ lock, rival }) => {
    const sleeper = await fallAsleep(lock);
    await sleeper.hold.release();
    await signal(rival);
    await until(() => sleeper.settled);
    expect(await rival.tryLock(1000)).toBe(true);
  });

  test('rejects on close, and the holds are lost', async ({ client, lock, rival }) => {
    const sleeper = await fallAsleep(lock);
    await client.close();
    expect(await failureOf(sleeper.done)).toBeInstanceOf(ClientClosedError);
    expect([sleeper.hold.isValid(), sleeper.hold.signal.aborted]).toEqual([false, true]);
    await signal(rival);
    expect(await canTake(rival)).toBe(true);
  });
});

describe.concurrent('signal', () => {
  test('wakes the longest sleeper only, once the lock is free', async ({ lock, rival }) => {
    const sleepers = [await fallAsleep(lock), await fallAsleep(rival), await fallAsleep(lock)];
    for (const [index, sleeper] of sleepers.entries()) {
      await rival.withLock(async () => {
        await rival.newCondition('default').signal();
        await sleep(50);
        expect(sleeper.settled).toBe(false);
      });
      expect(await sleeper.done).toBe(true);
      for (const later of sleepers.slice(index + 1)) await expectAsleep(later, rival);
    }
  });

  test('is not kept for a later sleeper, and reaches no other condition', async ({ lock, rival }) => {
    await signal(rival, 'queue');
    const sleeper = await fallAsleep(lock, { condition: 'queue' });
    await signalAll(rival);
    for (const condition of ['holders', 'memory', 'a "b"\n']) await signal(rival, condition);
    await expectAsleep(sleeper, rival);
    await signal(rival, 'queue');
    expect(await sleeper.done).toBe(true);
  });

  test('is not spent on a sleeper that has left', async ({ lock, rival }) => {
    const controller = new AbortController();
    const [gone, next] = [await fallAsleep(lock, { signal: controller.signal }), await fallAsleep(lock)];
    controller.abort();
    await failureOf(gone.done);
    await signal(rival);
    expect(await next.done).toBe(true);
  });

  test('counts for a sleeper whose time runs out while it waits for the lock', async ({ lock, rival }) => {
    const sleeper = await fallAsleep(lock, { wait: 1000 });
    await rival.withLock(async () => {
      await rival.newCondition().signal();
      await sleep(1200);
    });
    expect(await sleeper.done).toBe(true);
  });

  test('to all wakes each in turn, and leaves nothing', async ({ lock, connectByProxy, redis, name }) => {
    const locks = [lock, connectByProxy().getLock(name)];
    const section = criticalSection();
    let asleep = 0;
    const all = inParallel(20, (index) =>
      locks[index % 2].withLock(async () => {
        asleep++;
        expect(await locks[index % 2].newCondition().await()).toBe(true);
        await section.pass();
      }),
    );
    await until(() => asleep === 20);
    await signalAll(lock);
    await all;
    expect(section).toMatchObject({ passes: 20, mostInside: 1 });
    await noKeyLeft(redis, name);
  });

  test('is never lost between producers and consumers', async ({ lock, rival }) => {
    const buffer = [];
    const taken = [];
    const repeat = (each, { blocked, on, act, wakes }) =>
      inParallel(25, () =>
        each.withLock(async () => {
          while (blocked()) await each.newCondition(on).await();
          act();
          await each.newCondition(wakes).signal();
        }),
      );
    let next = 0;
    const produce = { blocked: () => buffer.length === 2, on: 'room', act: () => buffer.push(next++), wakes: 'item' };
    const consume = { blocked: () => !buffer.length, on: 'item', act: () => taken.push(buffer.shift()), wakes: 'room' };
    await Promise.all([produce, consume].flatMap((role) => [repeat(lock, role), repeat(rival, role)]));
    expect(taken).toEqual([...Array(50).keys()]);
  });
});

describe.concurrent('misuse', () => {
  test('only the holding flow may await or signal', async ({ client, lock }) => {
    const condition = lock.newCondition();
    const expectRefused = async () => {
      for (const method of ['await', 'signal', 'signalAll']) {
        expect(await failureOf(condition[method]()), method).toBeInstanceOf(NotHeldError);
      }
    };
    await expectRefused();
    await lock.lock();
    await client.detached(expectRefused);
    await lock.unlock();
    await expectRefused();
  });

  test('a holder that was forced out wakes nobody', async ({ lock, rival }) => {
    const sleeper = await fallAsleep(rival);
    const hold = await lock.lock(LONG);
    await rival.forceUnlock();
    await abortOf(hold.signal);
    for (const method of ['await', 'signal']) {
      expect(await failureOf(lock.newCondition()[method]()), method).toBeInstanceOf(NotHeldError);
    }
    await expectAsleep(sleeper, rival);
  });

  test('only exclusive locks of a flow have conditions', ({ client, other, name }) => {
    for (const lock of [
      client.getReadWriteLock(name).readLock(),
      client.getMultiLock('a', 'b'),
      client.getSpinLock(name),
      client.getLock(name, { owner: 'job-7' }),
      client.getRedLock(client.getLock('a'), other.getLock('b'), other.getLock('c')),
    ]) {
      expect(() => lock.newCondition()).toThrow(TypeError);
      expect(lock.newCondition).toBeTypeOf('function');
    }
  });

  test('bad arguments cost no hold', async ({ lock }) => {
    expect(() => lock.newCondition(7)).toThrow(TypeError);
    expect(() => lock.newCondition('')).toThrow(RangeError);
    await lock.lock();
    for (const wait of ['5', NaN, { lease: 5 }, { signal: 1 }]) {
      await expect(lock.newCondition().await(wait)).rejects.toThrow(TypeError);
    }
    expect(lock.isHeld()).toBe(true);
  });
});

describe.concurrent('faults', () => {
  test('a resent signal wakes one', async ({ lock, rival, proxy }) => {
    const [first, second] = [await fallAsleep(rival), await fallAsleep(rival)];
    await lock.lock(LONG);
    const cut = proxy.onNext(isScript, (link) => link.cutAtReply());
    await lock.newCondition().signal();
    await cut;
    await lock.unlock();
    expect(await first.done).toBe(true);
    await expectAsleep(second, rival);
  });

  test('an await whose every step is resent does not sleep through a signal', async ({ lock, rival, proxy }) => {
    await lock.lock(LONG);
    const isRelease = (command) => isScript(command) && command.includes('release');
    proxy.onNext(isScript, (link) => link.cutAtReply());
    const released = proxy.onNext(isRelease, (link) => link.replies.swallow());
    const signalled = signal(rival).then(async () => (await released).cut());
    expect(await Promise.all([lock.newCondition().await(5000), signalled])).toEqual([true, undefined]);
    expect(await canTake(rival)).toBe(false);
  });

  test('a sleeper wakes when Redis has forgotten it, since it could miss a signal', async ({ lock, redis, name }) => {
    const sleeper = await fallAsleep(lock);
    await redis.server.admin.del(await redis.keysOf(name));
    expect(await sleeper.done).toBe(true);
  });

  test('a sleeper wakes although its message is lost', async ({ lock, rival, proxy }) => {
    const sleeper = await fallAsleep(lock);
    for (const link of proxy.links()) if (link.subscribed) link.swallow();
    await signal(rival);
    expect(await sleeper.done).toBe(true);
  });

  test('a sleeper wakes although it was cut off when the signal came', async ({ lock, rival, proxy }) => {
    const sleeper = await fallAsleep(lock);
    proxy.refuse();
    await sleep(50);
    await signal(rival);
    proxy.heal();
    expect(await sleeper.done).toBe(true);
  });

  test('a sleeper outlasts the time in which a silent waiter lapses', async ({ lock, rival }) => {
    const sleeper = await fallAsleep(lock);
    await sleep(5500);
    await expectAsleep(sleeper, rival);
    await signal(rival);
    expect(await sleeper.done).toBe(true);
  });

  test('await rejects if Redis is silent at the timeout, and the holds are lost', async ({ lock, proxy }) => {
    const sleeper = await fallAsleep(lock, { wait: 1000 });
    proxy.swallow();
    expect(await failureOf(sleeper.done)).toBeInstanceOf(ConnectionError);
    expect(sleeper.hold.isValid()).toBe(false);
    expect(sleeper.hold.signal.reason).toBeInstanceOf(LockLostError);
  });
});

describe.concurrent('processes', () => {
  test('a signal skips a killed sleeper and wakes a live one', async ({ run, rival, name }) => {
    const sleepers = [];
    for (const _ of [1, 2]) {
      sleepers.push(run('sleeper', name));
      expect(await sleepers.at(-1).nextLine()).toBe('holding');
    }
    const [victim, survivor] = sleepers;
    await rival.lock();
    await victim.kill();
    // The kernel has closed its sockets; two round trips make sure that Redis has noticed.
    await rival.isLocked();
    await rival.isLocked();
    await rival.newCondition().signal();
    await rival.unlock();
    expect([await survivor.nextLine(), await survivor.exitCode]).toEqual(['true', 0]);
  });

  test('one exits after close, with waits for permits, a latch and a condition open', async ({ run, name }) => {
    const program = run('close-sleepers', name);
    expect(await program.nextLine()).toBe('CLIENT_CLOSED,CLIENT_CLOSED,CLIENT_CLOSED');
    expect(await program.exitCode).toBe(0);
  });
});
