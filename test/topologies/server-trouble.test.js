// A server that evicts, restarts empty, or turns writes away for a while.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ConnectionError, LockLostError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { recordEvents } from '../support/observers.js';
import { startProxy } from '../support/proxy.js';
import { encodeCommand } from '../support/resp.js';
import { startServer } from '../support/server.js';
import { contests, each, expectBothCanLock, holdAndQueue, LONG } from '../support/topologies/contests.js';
import { startCluster } from '../support/topologies/index.js';
import { fieldsOf } from '../support/topologies/members.js';
import { oneSlot, test } from '../support/topologies/scene.js';
import { failureOf, inParallel, sleep, until, watch } from '../support/waiting.js';

describe.concurrent('a server that may evict locks', () => {
  const fillTo = async ({ admin }, share) => {
    await admin.setrange('cache', 30e6, 'end');
    await admin.config('SET', 'maxmemory', Math.round(fieldsOf(await admin.info('memory')).used_memory / share));
  };
  const refuses = (lock) => lock.withLock(() => false).catch(() => true);

  test.for(['volatile-lru', 'allkeys-lfu'])(
    'gives no new grants close to its limit: %s',
    async (policy, { own, open }) => {
      const server = await own(startServer({ args: ['--maxmemory-policy', policy] }));
      const client = open(server.url);
      await fillTo(server, 0.5);
      const holds = await each(contests(client, client, 'held'), ({ lock }) => lock.lock());

      await fillTo(server, 0.95);
      await until(() => refuses(client.getLock('probe')));
      await each(
        [...contests(client, client, 'old'), ...contests(open(server.url), client, 'new')],
        async (contest) => {
          const error = await failureOf(contest.lock.lock());
          expect(error).toBeInstanceOf(ConnectionError);
          expect(error).toMatchObject({
            transient: false,
            message: expect.stringMatching(/noeviction.*allowEviction/),
          });
          await until(async () => !(await contest.outsider.isLocked()));
        },
      );
      await each(holds, (hold) => hold.extend(LONG).then(() => hold.release()));
      expect(await refuses(open(server.url, { allowEviction: true }).getLock('probe'))).toBe(false);

      await server.admin.del('cache');
      await until(async () => !(await refuses(client.getLock('probe'))));
    },
  );

  test('gives none either while it evicts large keys, which leave it half empty', async ({ own, open }) => {
    const { admin, url } = await own(
      startServer({ args: ['--maxmemory-policy', 'volatile-lru', '--maxmemory', '20mb'] }),
    );
    const lock = open(url).getLock('job');
    expect(await refuses(lock)).toBe(false);
    await until(async () => {
      await admin.multi().setrange('cache', 30e6, 'end').expire('cache', 600).exec();
      await until(async () => (await admin.exists('cache')) === 0);
      return refuses(lock);
    });
  });
});

describe.concurrent('after an empty restart', () => {
  test('no waiter enters before the holders have been told', async ({ own, open }) => {
    const server = await own(startServer());
    // The holders are further away than their rivals.
    const far = await own(startProxy(server.port));
    const queued = await holdAndQueue(contests(open(far.url), open(server.url), 'job'), LONG);
    far.delay(20);
    await server.restart();
    await each(queued, async ({ hold, waiter }) => {
      expect(await waiter.done).toMatchObject({ overlapped: false, told: true });
      expect(hold.signal.reason).toBeInstanceOf(LockLostError);
    });
  });

  test('nor on a Cluster node, which first refuses everything', async ({ own, open }) => {
    const cluster = await own(startCluster({ replicas: 0, nodeTimeout: 30_000 }));
    const { name, key } = oneSlot();
    const queued = await holdAndQueue(contests(open(cluster.target), open(cluster.target), name), LONG);
    await (await cluster.primaryOf(key)).restart();
    await each(queued, async ({ waiter }) =>
      expect(await waiter.done).toMatchObject({ overlapped: false, told: true }),
    );
  });

  test('the pause begins once the server has loaded its snapshot', async ({ own, open }) => {
    const server = await own(startServer({ keeps: ['dump.rdb'] }));
    const client = open(server.url);
    await client.getLock('before').withLock(() => {});
    await server.admin.mset(Array.from({ length: 400 }, (_, index) => `key ${index}`));
    await server.admin.save();
    await server.restart({ moreArgs: ['--key-load-delay', 10_000] });
    const loadedAt = performance.now();
    await client.getLock('after').lock();
    expect(performance.now() - loadedAt).toBeGreaterThan(1000);
  });

  test('a new client leaves them time too', async ({ own, open }) => {
    const server = await own(startServer());
    const restartedAt = performance.now();
    await server.restart();
    expect(await open(server.url, { commandTimeout: 600 }).getLock('job').tryLock()).toBe(true);
    expect(performance.now() - restartedAt).toBeGreaterThan(700);
  });
});

describe.concurrent('while a server turns writes away', () => {
  const troubles = [
    [
      'MISCONF',
      async ({ admin }) => {
        // A save cannot rename its file over a directory.
        const [, dir] = await admin.config('GET', 'dir');
        await mkdir(join(dir, 'dump.rdb'));
        await admin.config('SET', 'save', '3600 1');
        await admin.bgsave();
        await until(() => admin.set('probe', 1).then(() => false, Boolean));
      },
      ({ admin }) => admin.config('SET', 'stop-writes-on-bgsave-error', 'no'),
    ],
    [
      'an error that Baton has never heard of',
      (_, front) =>
        front.onCommand(([name], link) => {
          if (name === 'EVALSHA') link.substitute = encodeCommand(['EVAL', "return { err = 'ERR slow down' }", '0']);
        }),
      (_, front) => front.heal(),
    ],
  ];

  test.for(troubles)('waits go on, and releases are tried again: %s', async ([, begin, end], { own, open }) => {
    const server = await own(startServer());
    const front = await own(startProxy(server.port));
    const [client, other] = [1, 2].map(() => open(front.url, { commandTimeout: 1000 }));
    const errors = recordEvents(client, 'error');
    const queued = await holdAndQueue(contests(client, other, 'job'), LONG);

    await begin(server, front);
    const late = watch(other.getLock('late').lock());
    await each(queued, async ({ hold }) => expect(await failureOf(hold.release())).toMatchObject({ transient: true }));
    await until(() => errors.length > 0);
    expect([late, ...queued.map(({ waiter }) => waiter)].filter(({ settled }) => settled)).toEqual([]);

    await end(server, front);
    await late.done;
    await each(queued, async ({ waiter }) => (await waiter.done).next.release());
    await expectBothCanLock(queued);
  });

  test.sequential('10,000 holds make few calls, and are renewed once it is over', async ({ own, open }) => {
    const server = await own(startServer());
    const front = await own(startProxy(server.port));
    const client = open(front.url, { commandTimeout: 20_000 });
    const holds = await inParallel(10_000, (index) => client.detached(() => client.getLock(`job ${index}`).lock(LONG)));
    await troubles[0][1](server);

    const before = front.commands('EVALSHA');
    const extended = Promise.all(holds.map((hold) => hold.extend(LONG)));
    await sleep(2000);
    // Once each is 157 calls.
    expect(front.commands('EVALSHA') - before).toBeLessThan(300);
    await troubles[0][2](server);
    await extended;
  });

  test('a subscription that was refused is made once it is allowed', async ({ own, open }) => {
    const server = await own(startServer());
    await server.admin.acl('SETUSER', 'default', '-subscribe');
    await open(server.url).getLock('job').lock();
    await server.admin.acl('SETUSER', 'default', '+subscribe');
    await until(async () => (await server.admin.pubsub('CHANNELS')).length > 0, 20_000);
  });
});
