import { LockLostError, NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { isScript, LEASE, LONG, noKeyLeft, testWithProxy } from './support/faults.js';
import { canTake } from './support/observers.js';
import { run } from './support/processes.js';
import { abortOf, failureOf, inParallel, sleep, until, watch } from './support/waiting.js';

const base = testWithProxy().extend({ run });

const OWNER = { owner: 'job-7' };
const kinds = {
  'plain lock': (client, name, options) => client.getLock(name, options),
  'fair lock': (client, name, options) => client.getFairLock(name, options),
  'fenced lock': (client, name, options) => client.getFencedLock(name, options),
  'write lock': (client, name, options) => client.getReadWriteLock(name, options).writeLock(),
  'spin lock': (client, name, options) => client.getSpinLock(name, options),
};

/** Offers the owner's lock as `here`, behind the proxy, and as `there`, in another client. `rival` is not the owner's. */
const testOf = (open) =>
  base.extend({
    here: async ({ client, name }, use) => use(open(client, name, OWNER)),
    there: async ({ connect, name }, use) => use(open(connect({ watchdogTimeout: LEASE }), name, OWNER)),
    rival: async ({ other, name }, use) => use(open(other, name)),
  });
const test = testOf(kinds['plain lock']);

describe.concurrent.each(Object.keys(kinds))('a named owner of a %s', (kind) => {
  const test = testOf(kinds[kind]);

  test('takes it again anywhere, uncounted, and keeps others out', async ({ client, here, there, rival, name }) => {
    const holds = [await here.lock(), await here.lock({ wait: 0 }), await there.lock({ wait: 0 })];
    expect(new Set(holds).size).toBe(3);
    expect(new Set(holds.map(({ token }) => token)).size).toBe(1);
    expect(client.detached(() => [here.isHeld(), here.getHoldCount()])).toEqual([true, 1]);
    const stranger = kinds[kind](client, name, { owner: 'job-8' });
    expect([stranger.isHeld(), await stranger.tryLock(), await rival.tryLock()]).toEqual([false, false, false]);
  });

  test('frees it with the first release, and the other takers lose it', async ({ here, there, rival }) => {
    const [first, second, remote] = [await here.lock(), await here.lock(), await there.lock()];
    await second.release();
    const next = await rival.lock({ wait: 0 });
    expect([first.isValid(), here.isHeld(), here.getHoldCount()]).toEqual([false, false, 0]);
    for (const hold of [first, remote]) {
      expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
      await hold.release().catch(() => {});
    }
    await next.extend(LONG);
  });

  test('extends and unlocks it where it was never taken', async ({ here, there, rival }) => {
    const hold = await here.lock();
    await there.extend(LONG);
    expect([there.isHeld(), (await rival.remainTimeToLive()) > LONG / 2]).toEqual([false, true]);
    await there.unlock();
    expect(await canTake(rival)).toBe(true);
    expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
  });

  test("cannot extend or unlock a free lock, or another's", async ({ other, there, name }) => {
    const expectRefused = async () => {
      expect(await failureOf(there.unlock())).toBeInstanceOf(NotHeldError);
      expect(await failureOf(there.extend(LONG))).toBeInstanceOf(NotHeldError);
    };
    await expectRefused();
    for (const options of [undefined, { owner: 'job-70' }]) {
      await kinds[kind](other, name, options).withLock(expectRefused);
    }
  });
});

describe.concurrent.each(['plain lock', 'spin lock'])("the lease of a named owner's %s", (kind) => {
  const test = testOf(kinds[kind]);

  test('is lengthened by taking again, and never shortened', async ({ here, there }) => {
    await here.lock(5000);
    await there.lock(LONG);
    await here.lock(100);
    await there.extend(100);
    expect(await here.remainTimeToLive()).toBeGreaterThan(LONG / 2);
  });

  // No message reaches a spin lock's taker, so its hold ends when it was due.
  const told = kind !== 'spin lock';

  test(`is lengthened by another client's extension, ${told ? 'for its takers too' : 'in Redis only'}`, async ({
    here,
    there,
  }) => {
    const hold = await here.lock(1000);
    const { signal } = hold;
    await there.extend(LONG);
    await sleep(1200);
    expect([await there.isLocked(), hold.isValid(), signal.aborted]).toEqual([true, told, !told]);
  });

  test('runs on after close, unrenewed, and the signal aborts at its end', async ({ client, here, rival }) => {
    const { signal } = await here.lock();
    await client.close({ grace: LONG });
    expect([signal.aborted, await rival.isLocked()]).toEqual([false, true]);
    await rival.lock();
    expect(signal.reason).toBeInstanceOf(LockLostError);
  });

  test('is renewed by the taker that is left', async ({ client, here, there, rival }) => {
    await here.lock();
    const hold = await there.lock();
    await client.close();
    expect([await rival.tryLock(1.3 * LEASE), hold.isValid()]).toEqual([false, true]);
  });
});

describe.concurrent('a named owner', () => {
  test('takes again past a waiter', async ({ here, there, rival }) => {
    await here.lock();
    const waiter = watch(rival.lock());
    await rival.isLocked();
    expect([await there.tryLock(), waiter.settled]).toEqual([true, false]);
    await there.unlock();
    expect((await waiter.done).isValid()).toBe(true);
  });

  test('enters everywhere at once when it waits in several places', async ({ here, there, rival, redis, name }) => {
    const first = await rival.lock();
    const waiters = [here.lock(), there.lock(), here.lock()];
    await Promise.all([here.isLocked(), there.isLocked()]);
    await first.release();
    const holds = await Promise.all(waiters);
    expect(holds.map((hold) => hold.isValid())).toEqual([true, true, true]);
    await there.unlock();
    await noKeyLeft(redis, name);
  });

  test('does not wait behind a stranger for a lock that it has been given', async ({
    connect,
    here,
    there,
    rival,
    name,
  }) => {
    const first = await rival.lock();
    const waiters = [];
    for (const lock of [here, connect().getLock(name), there]) {
      waiters.push(watch(lock.lock({ wait: 5000 })));
      await lock.isLocked();
    }
    await first.release();
    await Promise.all([waiters[0].done, waiters[2].done]);
    expect(waiters[1].settled).toBe(false);
  });

  test('keeps the lock when one of its waiters gives up', async ({ here, there, rival }) => {
    const hold = await there.lock();
    await here.isLocked();
    const controller = new AbortController();
    const attempt = here.lock({ signal: controller.signal });
    controller.abort();
    await failureOf(attempt);
    await here.isLocked();
    await hold.extend(LONG);
    expect(await rival.tryLock()).toBe(false);
  });

  test('is not re-entered by the flow that took it, without the name', async ({ client, here, name }) => {
    await here.withLock(async () => expect(await client.getLock(name).tryLock()).toBe(false));
  });

  test('is told of forceUnlock everywhere', async ({ here, there, rival }) => {
    const holds = [await here.lock(LONG), await there.lock(LONG)];
    expect(await rival.forceUnlock()).toBe(true);
    for (const { signal } of holds) expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
    expect(await canTake(rival)).toBe(true);
  });

  test('is told of an unlock where only an extension kept its hold', async ({ other, here, there, name }) => {
    const holds = [await here.lock(1000), await there.lock(1000)];
    const third = other.getLock(name, OWNER);
    await third.extend(LONG);
    await sleep(1200);
    await third.lock();
    expect(holds.map((hold) => hold.isValid())).toEqual([true, true]);
    await third.unlock();
    await until(() => holds.every((hold) => !hold.isValid()), 3000);
  });

  test('holds nothing after multi-locks have failed in two clients at once', async ({ connect, other, here, name }) => {
    await other.getLock(`${name}/taken`).lock();
    const attempt = (client) =>
      client.getMultiLock(client.getLock(name, OWNER), other.getLock(`${name}/taken`, { owner: 'job-8' })).tryLock();
    const clients = [connect(), connect()];
    for (let round = 0; round < 5; round++) expect(await Promise.all(clients.map(attempt))).toEqual([false, false]);
    await until(async () => !(await here.isLocked()), 3000);
  });

  test('gets a new token after an unlock, even where the news was lost', async ({ client, other, proxy, name }) => {
    const [here, there] = [client, other].map((each) => each.getFencedLock(name, OWNER));
    const old = await here.lock(LONG);
    const { token } = old;
    for (const link of proxy.links()) if (link.subscribed) link.swallow();
    await there.unlock();
    const between = await other.getFencedLock(name).lock();
    expect(await here.tryLock()).toBe(false);
    await between.release();
    expect((await here.lock()).token).toBeGreaterThan(between.token);
    expect([old.isValid(), old.token]).toEqual([false, token]);
  });

  test('may read while it writes', async ({ client, other, rival, name }) => {
    const [here, there] = [client, other].map((each) => each.getReadWriteLock(name, OWNER));
    const reader = other.getReadWriteLock(name).readLock();
    await here.writeLock().lock();
    expect([await there.readLock().tryLock(), await canTake(reader)]).toEqual([true, false]);
    await there.writeLock().unlock();
    expect([await canTake(reader), await canTake(rival)]).toEqual([true, false]);
    await here.readLock().unlock();
    expect(await canTake(rival)).toBe(true);
  });

  test('shares the read side with other owners, and unlocks only its own', async ({ client, other, rival, name }) => {
    const reader = (each, owner) => each.getReadWriteLock(name, { owner }).readLock();
    await inParallel(3, () => reader(client, 'ann').lock());
    const kept = await reader(client, 'bob').lock();
    await reader(other, 'ann').unlock();
    await kept.extend(LONG);
    expect(await canTake(rival)).toBe(false);
    await reader(other, 'bob').unlock();
    expect(await canTake(rival)).toBe(true);
  });

  for (const taker of ['this client', 'another client']) {
    test(`keeps what ${taker} held when a multi-lock fails`, async ({ client, other, here, there, rival, name }) => {
      const hold = await (taker === 'this client' ? here : there).lock();
      const fresh = client.getLock(`${name}/fresh`, OWNER);
      await other.getLock(`${name}/taken`).lock();
      for (const wait of [0, 100]) {
        expect(await client.getMultiLock(here, fresh, `${name}/taken`).tryLock(wait)).toBe(false);
      }
      await until(async () => !(await fresh.isLocked()));
      await hold.extend(LONG);
      expect([hold.isValid(), await rival.tryLock()]).toEqual([true, false]);
    });
  }

  test('may be any string, and nothing else', async ({ client, other, name }) => {
    for (const owner of ['a b', 'a\nb', '"', '@x:1', 'baton1:state', '🔒', '0']) {
      await client.getLock(name, { owner }).lock({ wait: 0 });
      expect(await other.getLock(name, { owner: `${owner} ` }).tryLock()).toBe(false);
      await other.getLock(name, { owner }).unlock();
    }
    for (const open of Object.values(kinds)) {
      expect(() => open(client, name, { owner: 7 })).toThrow(TypeError);
      expect(() => open(client, name, { owner: '' })).toThrow(RangeError);
    }
  });
});

describe.concurrent('faults', () => {
  for (const place of ['where it was taken', 'elsewhere']) {
    test(`a resent unlock spares the owner's next hold: ${place}`, async ({
      connectByProxy,
      there,
      rival,
      proxy,
      name,
    }) => {
      // The command timeout has to outlast the steps for which the reply is held back.
      const here = connectByProxy({ commandTimeout: 20_000 }).getLock(name, OWNER);
      await here.isLocked();
      await (place === 'elsewhere' ? there : here).lock(LONG);
      // Whichever call frees the lock loses its reply.
      proxy.onCommand((command, link) => isScript(command) && link.replies.hold());
      const unlocked = watch(here.unlock());
      await until(async () => {
        if (!(await rival.isLocked())) return true;
        await sleep(30);
        if (!(await rival.isLocked())) return true;
        for (const link of proxy.links()) link.replies.deliver();
      });
      const next = await there.lock(LONG);
      proxy.heal();
      proxy.cut();
      await unlocked.done;
      await next.extend(LONG);
      expect(await rival.tryLock()).toBe(false);
    });
  }

  test('a resent take is undone by one unlock', async ({ here, there, rival, proxy }) => {
    await here.isLocked();
    proxy.onNext(isScript, (link) => link.cutAtReply());
    await here.lock();
    await there.unlock();
    expect(await canTake(rival)).toBe(true);
  });

  test('a taker that misses the news of an unlock learns at its next renewal', async ({ here, there, proxy }) => {
    const { signal } = await here.lock();
    proxy.onCommand((_, link) => link.subscribed && link.swallow());
    for (const link of proxy.links()) if (link.subscribed) link.swallow();
    await there.unlock();
    await there.lock();
    expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
  });
});

describe.concurrent('processes', () => {
  test('one takes the lock and exits, and another carries on', async ({ run, other, here, rival, name }) => {
    const program = run('take-and-leave', name, OWNER.owner, LONG);
    const token = Number(await program.nextLine());
    expect([await program.exitCode, await rival.tryLock()]).toEqual([0, false]);
    expect((await other.getFencedLock(name, OWNER).lock({ wait: 0 })).token).toBe(token);
    await here.unlock();
    expect(await canTake(rival)).toBe(true);
  });
});

describe.concurrent('in groups and outages', () => {
  base('a spin lock with an owner is no member, because a failed attempt could not be undone', ({ client, name }) => {
    const member = client.getSpinLock(name, OWNER);
    expect(() => client.getMultiLock(member, 'b')).toThrow(TypeError);
    expect(() => client.getRedLock(member, client.getLock('b'))).toThrow(TypeError);
  });

  base('a multi-lock refuses one name for two owners', ({ client, name }) => {
    expect(() => client.getMultiLock(name, client.getLock(name, OWNER))).toThrow(/two owners/);
  });

  base(
    'an unlock by another flow that fails in an outage still ends the renewal',
    async ({ client, other, proxy, name }) => {
      const lock = client.getLock(name, OWNER);
      const hold = await lock.lock();
      proxy.refuse();
      const unlocking = failureOf(client.detached(() => lock.unlock()));
      expect(hold.isValid()).toBe(false);
      await unlocking;
      proxy.heal();
      expect(await other.getLock(name).tryLock(4 * LEASE)).toBe(true);
    },
  );

  base('taking again without a time limit rides out an outage', async ({ client, proxy, name }) => {
    const lock = client.getLock(name, OWNER);
    await lock.lock(LONG);
    proxy.refuse();
    const again = lock.lock(LONG);
    await failureOf(lock.isLocked());
    await failureOf(lock.isLocked());
    proxy.heal();
    expect((await again).isValid()).toBe(true);
  });
});
