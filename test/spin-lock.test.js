// What sets the spin lock apart. The contract suite and the fault tests cover what it shares with other locks.
import { createClient, KeyClashError, LockLostError, NotHeldError } from 'redis-baton';
import { Mutex } from 'redis-semaphore';
import Redlock, { ExecutionError } from 'redlock';
import { describe, expect } from 'vitest';
import { caughtUp, isScript, LEASE, LONG, reconnected, testWithProxy } from './support/faults.js';
import { canTake, criticalSection, recordEvents } from './support/observers.js';
import { scene } from './support/topologies/scene.js';
import { abortOf, failureOf, inParallel, sleep, until, watch } from './support/waiting.js';

const test = testWithProxy().extend({
  ...scene,
  admin: async ({ redis }, use) => use(redis.server.admin),
});

describe.concurrent('its key', () => {
  test('is a plain string of its name, with a value of its own for each grant', async ({ client, admin, name }) => {
    const lock = client.getSpinLock(name);
    const look = async (hold) => {
      expect(await admin.keys(`*${name}*`)).toEqual([name]);
      expect(await admin.pttl(name)).toBeGreaterThan(LONG / 2);
      expect(hold.token).toBeUndefined();
      return admin.get(name);
    };
    const values = [await lock.withLock(look, { lease: LONG }), await lock.withLock(look, { lease: LONG })];
    expect(values).toEqual([expect.stringMatching(/^baton:./), expect.stringMatching(/^baton:./)]);
    expect(values[0]).not.toBe(values[1]);
  });

  test("takes ioredis's prefix and not Baton's", async ({ own, redis, admin, name }) => {
    const client = own(
      createClient({ port: redis.server.port, host: '127.0.0.1', keyPrefix: 'app:' }, { prefix: 'x:' }),
    );
    await client.getSpinLock(name).lock();
    expect(await admin.keys(`*${name}*`)).toEqual([`app:${name}`]);
  });

  test('is not that of the queued lock of the same name', async ({ client, other, name }) => {
    await client.getSpinLock(name).withLock(async () => {
      expect(client.getLock(name).isHeld()).toBe(false);
      expect(await canTake(other.getLock(name))).toBe(true);
    });
  });
});

/** For each library: its key for a name, and an attempt that gives a function to release with, or nothing. */
const libraries = {
  redlock: {
    keyOf: (name) => name,
    tryLock: (redis, name) =>
      new Redlock([redis], { retryCount: 0 }).acquire([name], LONG).then(
        (lock) => () => lock.release(),
        (error) => {
          if (!(error instanceof ExecutionError)) throw error;
        },
      ),
  },
  'redis-semaphore': {
    keyOf: (name) => `mutex:${name}`,
    async tryLock(redis, name) {
      const options = { lockTimeout: LONG, acquireAttemptsLimit: 1, retryInterval: 1, refreshInterval: 0 };
      const mutex = new Mutex(redis, name, options);
      return (await mutex.tryAcquire()) ? () => mutex.release() : undefined;
    },
  },
};

for (const [title, { keyOf, tryLock }] of Object.entries(libraries)) {
  describe.concurrent(`beside ${title}`, () => {
    test('keeps it out, across renewals', async ({ client, admin, name }) => {
      const hold = await client.getSpinLock(keyOf(name)).lock();
      for (const end = performance.now() + 1.2 * LEASE; performance.now() < end; await sleep(50)) {
        expect(await tryLock(admin, name)).toBeUndefined();
      }
      await hold.release();
      expect(await tryLock(admin, name)).toBeDefined();
    });

    test('waits for it, and will not force it out', async ({ client, admin, name }) => {
      const lock = client.getSpinLock(keyOf(name));
      const release = await tryLock(admin, name);
      const waiter = watch(lock.lock());
      expect([await lock.tryLock(100), await lock.isLocked()]).toEqual([false, true]);
      expect(await lock.remainTimeToLive()).toBeGreaterThan(LONG / 2);
      await expect(lock.forceUnlock()).rejects.toThrow(KeyClashError);
      expect([waiter.settled, await admin.exists(keyOf(name))]).toEqual([false, 1]);

      await release();
      expect((await waiter.done).isValid()).toBe(true);
    });

    test('a holder that lost the key spares its lock', async ({ client, admin, name }) => {
      const hold = await client.getSpinLock(keyOf(name)).lock(LONG);
      await admin.del(keyOf(name));
      await tryLock(admin, name);
      const theirs = await admin.get(keyOf(name));
      await expect(hold.release()).rejects.toThrow(LockLostError);
      expect(theirs).not.toBeNull();
      expect(await admin.get(keyOf(name))).toBe(theirs);
    });

    test('takes turns with it', async ({ connect, admin, name }) => {
      const section = criticalSection();
      const work = () => section.pass(() => admin.ping());
      const ours = async (lock) => {
        for (let round = 0; round < 15; round++) await lock.withLock(work);
      };
      const theirs = async () => {
        for (let round = 0; round < 15; ) {
          const release = await tryLock(admin, name);
          if (!release) continue;
          await work();
          await release();
          round++;
        }
      };
      await inParallel(4, (index) => (index % 2 ? theirs() : ours(connect().getSpinLock(keyOf(name)))));
      expect(section).toMatchObject({ passes: 60, mostInside: 1 });
    });
  });
}

describe.concurrent("the application's data", () => {
  const data = {
    'a string without expiry': (admin, key) => admin.set(key, 'precious'),
    'a hash': (admin, key) => admin.hset(key, 'field', 'precious'),
    'a list': (admin, key) => admin.rpush(key, 'precious'),
    'a set that expires': (admin, key) => admin.multi().sadd(key, 'precious').pexpire(key, LONG).exec(),
  };
  const stateOf = async (admin, key) => ({
    value: await admin.dumpBuffer(key),
    // In minutes, so that the test's own time does not show.
    expiry: Math.round((await admin.pttl(key)) / 60_000),
    lasting: (await admin.pttl(key)) === -1,
  });

  for (const [title, write] of Object.entries(data)) {
    test(`${title} is a clash, and is left as it was`, async ({ client, admin, name }) => {
      await write(admin, name);
      const before = await stateOf(admin, name);
      for (const lock of [client.getSpinLock(name), client.getSpinLock(name, { owner: 'job-7' })]) {
        for (const call of [() => lock.tryLock(), () => lock.lock(), () => lock.forceUnlock()]) {
          const error = await failureOf(call());
          expect(error).toBeInstanceOf(KeyClashError);
          expect(error.lockName).toBe(name);
        }
      }
      expect(await stateOf(admin, name)).toEqual(before);
    });

    test(`${title} that replaced a held key survives what the holder does`, async ({ client, admin, name }) => {
      const endings = {
        renewal: (hold) => abortOf(hold.signal),
        extension: (hold) => failureOf(hold.extend(3 * LONG)),
        release: (hold) => failureOf(hold.release()),
      };
      for (const [ending, end] of Object.entries(endings)) {
        const key = `${name}/${ending}`;
        const hold = await client.getSpinLock(key).lock(ending === 'renewal' ? 0 : LONG);
        await write(admin, `${key}/draft`);
        await admin.rename(`${key}/draft`, key);
        const before = await stateOf(admin, key);
        expect(await end(hold)).toMatchObject({ code: expect.stringMatching(/LOCK_LOST|KEY_CLASH/) });
        expect(await stateOf(admin, key)).toEqual(before);
      }
    });
  }

  test('a string that expires looks like a lock, and is left as it was', async ({ client, admin, name }) => {
    await admin.set(name, 'cached', 'PX', LONG);
    const before = await stateOf(admin, name);
    const lock = client.getSpinLock(name);
    expect(await lock.tryLock(50, 3 * LONG)).toBe(false);
    await expect(lock.forceUnlock()).rejects.toThrow(KeyClashError);
    expect(await stateOf(admin, name)).toEqual(before);
  });

  test('a clash spares the locks that were asked for beside it', async ({ client, admin, name }) => {
    await admin.hset(`${name}/data`, 'field', 'precious');
    const [clash, ...taken] = await Promise.all([
      failureOf(client.getSpinLock(`${name}/data`).tryLock()),
      client.getSpinLock(`${name}/free`).tryLock(),
      client.getLock(name).tryLock(),
    ]);
    expect([clash.code, ...taken]).toEqual(['KEY_CLASH', true, true]);
  });
});

describe.concurrent('without pub/sub', () => {
  test('works for a user who may use no channel, and asks for none', async ({ open, redis, admin, name }) => {
    await admin.acl('SETUSER', name, 'on', '>secret', `~${name}`, 'resetchannels', '+@all', '-@pubsub');
    const url = redis.target.replace('//', `//${name}:secret@`);
    const clients = [open(url, { watchdogTimeout: LEASE }), open(url)];
    const errors = clients.map((client) => recordEvents(client, 'error'));
    const [lock, rival] = clients.map((client) => client.getSpinLock(name));

    const hold = await lock.lock();
    expect(await rival.tryLock(1.2 * LEASE)).toBe(false);
    const waiter = rival.lock();
    await hold.extend(LONG);
    await hold.release();
    await waiter;
    expect(await lock.forceUnlock()).toBe(true);

    expect(errors.flat()).toEqual([]);
    expect((await admin.acl('LOG', 100)).filter((denial) => JSON.stringify(denial).includes(name))).toEqual([]);
  });

  test('a forced-out holder learns of it at its next renewal', async ({ client, other, name }) => {
    const { signal } = await client.getSpinLock(name).lock();
    expect(await other.getSpinLock(name).forceUnlock()).toBe(true);
    const reason = await abortOf(signal);
    expect(reason).toBeInstanceOf(LockLostError);
    expect(reason.message).toMatch(/no longer knows/);
  });

  test('a waiter backs off', async ({ client, other, proxy, name }) => {
    await other.getSpinLock(name).lock();
    expect(await client.getSpinLock(name).tryLock(1000)).toBe(false);
    expect(proxy.commands('EVALSHA')).toBeGreaterThan(1);
    expect(proxy.commands()).toBeLessThan(100);
  });

  test('has no conditions', ({ client, name }) => {
    expect(() => client.getSpinLock(name).newCondition()).toThrow(TypeError);
  });
});

describe.concurrent('when a reply is lost', () => {
  test('a grant to an attempt that was aborted meanwhile is given back', async ({ client, proxy, admin, name }) => {
    const lock = client.getSpinLock(name);
    await caughtUp(lock);
    const controller = new AbortController();
    proxy.onNext(isScript, (link) => link.replies.swallow());
    const attempt = failureOf(lock.lock({ lease: LONG, signal: controller.signal }));
    await until(() => admin.exists(name));
    controller.abort('gone');
    expect(await attempt).toBe('gone');
    await until(async () => !(await admin.exists(name)));
  });

  test("a resent release spares another library's lock", async ({ client, proxy, admin, name }) => {
    const hold = await client.getSpinLock(name).lock(LONG);
    const struck = proxy.onNext(isScript, (link) => link.replies.swallow());
    const released = hold.release();
    const link = await struck;
    await until(() => libraries.redlock.tryLock(admin, name));
    const theirs = await admin.get(name);
    link.cut();
    await released;
    expect(await admin.get(name)).toBe(theirs);
  });

  test('a resent attempt does not take a grant of its own client for its own', async ({ client, proxy, name }) => {
    await caughtUp(client.getSpinLock(name));
    const struck = proxy.onNext(isScript, (link) => link.cutAtReply());
    const attempts = await inParallel(5, () => client.getSpinLock(name).tryLock(0, LONG));
    await struck;
    expect(attempts.filter(Boolean)).toHaveLength(1);
  });

  test("a named owner's abandoned attempt does not free what the owner holds", async ({
    client,
    other,
    proxy,
    name,
  }) => {
    const hold = await other.getSpinLock(name, { owner: 'job-7' }).lock(LONG);
    const lock = client.getSpinLock(name, { owner: 'job-7' });
    await caughtUp(lock);
    const controller = new AbortController();
    const struck = proxy.onNext(isScript, (link) => link.replies.swallow());
    const attempt = failureOf(lock.lock({ signal: controller.signal }));
    const link = await struck;
    controller.abort();
    await attempt;
    link.cut();
    await reconnected(lock);
    await expect(hold.extend(LONG)).resolves.toBeUndefined();
  });
});

describe.concurrent('with a named owner', () => {
  test('is taken here, and extended and unlocked there', async ({ client, other, admin, name }) => {
    const { signal } = await client.getSpinLock(name, { owner: 'job-7' }).lock();
    expect(await admin.get(name)).toBe('job-7');

    const stranger = other.getSpinLock(name, { owner: 'job-8' });
    expect(await stranger.tryLock()).toBe(false);
    await expect(stranger.unlock()).rejects.toThrow(NotHeldError);
    await expect(stranger.extend(LONG)).rejects.toThrow(NotHeldError);
    await expect(stranger.forceUnlock()).rejects.toThrow(KeyClashError);

    const there = other.getSpinLock(name, { owner: 'job-7' });
    await there.extend(LONG);
    expect(await admin.pttl(name)).toBeGreaterThan(LONG / 2);
    await there.unlock();
    expect(await admin.exists(name)).toBe(0);
    expect(await abortOf(signal)).toBeInstanceOf(LockLostError);
  });

  test('is taken again at once, uncounted and never shortened', async ({ client, other, admin, name }) => {
    await other.getSpinLock(name, { owner: 'job-7' }).lock(LONG);
    const lock = client.getSpinLock(name, { owner: 'job-7' });
    expect([await lock.tryLock(0, 5000), await lock.tryLock(0, 5000), lock.getHoldCount()]).toEqual([true, true, 1]);
    expect(await admin.pttl(name)).toBeGreaterThan(LONG / 2);
    await lock.unlock();
    expect(await admin.exists(name)).toBe(0);
  });

  test("can force a lock that redis-semaphore holds under the owner's string", async ({ client, admin, name }) => {
    await new Mutex(admin, name, { identifier: 'job-7', lockTimeout: LONG, refreshInterval: 0 }).acquire();
    expect(await client.getSpinLock(`mutex:${name}`, { owner: 'job-7' }).forceUnlock()).toBe(true);
    expect(await admin.exists(`mutex:${name}`)).toBe(0);
  });
});

test('without re-entry, its holder is a rival like any other', async ({ client, name }) => {
  const lock = client.getSpinLock(name, { reentrant: false });
  expect(await lock.withLock(() => lock.tryLock())).toBe(false);
});
