import { setImmediate as nextTurn } from 'node:timers/promises';
import { ReplicationError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { startProxy } from '../support/proxy.js';
import {
  contests,
  each,
  expectBothCanLock,
  expectKeptThenPassed,
  expectMessagesArrive,
  holdAndQueue,
  untilReconnected,
} from '../support/topologies/contests.js';
import { startSentinel } from '../support/topologies/index.js';
import { replicationOf } from '../support/topologies/members.js';
import { behindFronts } from '../support/topologies/nat.js';
import { test } from '../support/topologies/scene.js';
import { failureOf, until } from '../support/waiting.js';

describe.concurrent('Sentinel', { timeout: 60_000 }, () => {
  test.for([
    ['crashes', (server) => server.kill(), (server) => server.restart()],
    ['hangs', (server) => server.freeze(), (server) => server.thaw()],
  ])('holders keep their locks and waiters enter when the primary %s', async ([, fail, recover], { own, open }) => {
    const group = await own(startSentinel());
    const all = contests(open(group.target), open(group.url), 'job');
    const queued = await holdAndQueue(all);
    const old = await group.primary();

    await fail(old);
    await group.successorOf(old);
    await untilReconnected(all);
    await expectKeptThenPassed(queued);
    await expectBothCanLock(all);

    await recover(old);
    await group.settled();
    await expectBothCanLock(all);
    await expectMessagesArrive(all);
  });

  test('clients leave a deposed primary without waiting for it to be demoted', async ({ own, open }) => {
    const group = await own(startSentinel());
    const all = contests(open(group.target), open(group.url), 'job');
    const queued = await holdAndQueue(all);
    const old = await group.primary();
    // The Sentinels' demotion would close its connections, and so move the clients by force.
    await old.admin.acl('SETUSER', 'default', '-slaveof', '-replicaof', '-client');

    await group.failover();
    await expectKeptThenPassed(queued);
    await expectBothCanLock(all);
    await expectMessagesArrive(all);
    expect(await replicationOf(old)).toMatchObject({ role: 'master' });
  });

  test('a client left on a deposed primary that still takes writes gets and keeps nothing', async ({ own, open }) => {
    const group = await own(startSentinel());
    const { fronts, addresses } = await behindFronts(group.sentinels, (port) => own(startProxy(port)));
    const target = { ...group.target, sentinels: addresses, updateSentinels: false };
    const stranded = open(target, { watchdogTimeout: 3000, commandTimeout: 1000 });
    const other = open(group.target);
    // A client of its own tries later. One whose renewal is late may drop its connection, and could make no new one.
    const [before, after] = [contests(stranded, other, 'before'), contests(open(target), other, 'after')];
    await expectBothCanLock(after);
    const queued = await holdAndQueue(before);
    const old = await group.primary();
    await old.admin.acl('SETUSER', 'default', '-slaveof', '-replicaof', '-client');

    for (const front of fronts) front.pause();
    await group.failover();
    expect(await old.admin.set('still', 'writable')).toBe('OK');
    await each(after, async ({ lock }) => expect(await failureOf(lock.tryLock())).toBeInstanceOf(ReplicationError));
    await each(queued, async ({ waiter }) => {
      const { next, ...entry } = await waiter.done;
      expect(entry).toEqual({ overlapped: false, told: true });
      await next.release();
    });

    for (const front of fronts) front.heal();
    await old.admin.acl('SETUSER', 'default', '+@all');
    await group.settled();
    await expectBothCanLock([...before, ...after]);
  });

  test('a client that closes while it connects leaves no connection to them', async ({ own, open }) => {
    const { target, sentinels } = await own(startSentinel({ replicas: 0, downAfter: 30_000 }));
    for (let turns = 0; turns < 60; turns++) {
      const client = open(target);
      const attempt = client
        .getLock('job')
        .lock()
        .catch(() => {});
      for (let turn = 0; turn < turns % 30; turn++) await nextTurn();
      await Promise.all([client.close({ grace: 0 }), attempt]);
    }
    const isSubscribed = async ({ admin }) => / sub=[1-9]/.test(await admin.client('LIST'));
    await until(async () => !(await Promise.all(sentinels.map(isSubscribed))).includes(true));
  });

  test('locks go on while the Sentinels are down, and start when only the last is up', async ({ own, open }) => {
    const group = await own(startSentinel());
    const [last, ...others] = group.sentinels.toReversed();
    for (const sentinel of others) await sentinel.kill();
    const all = contests(open(group.target), open(group.url), 'job');
    const queued = await holdAndQueue(all);

    await last.kill();
    await expectKeptThenPassed(queued);
    await expectBothCanLock(all);
  });
});
