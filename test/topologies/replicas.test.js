import { createClient, LockLostError, ReplicationError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { LASTING_KEYS } from '../support/lock-types.js';
import { recordEvents } from '../support/observers.js';
import { startProxy } from '../support/proxy.js';
import { HOST, startServer } from '../support/server.js';
import { contests, each, expectBothCanLock, holdAndQueue, LONG } from '../support/topologies/contests.js';
import { startReplicated } from '../support/topologies/index.js';
import { eventually, inSync } from '../support/topologies/members.js';
import { test } from '../support/topologies/scene.js';
import { callsOf } from '../support/topologies/statistics.js';
import { abortOf, failureOf, sleep, until, watch } from '../support/waiting.js';

const QUICK = { commandTimeout: 1000 };
// Longer than a client keeps a count of replicas before it asks again.
const RECOUNT = 2500;

const expectUnconfirmed = async (attempt) => expect(await failureOf(attempt)).toBeInstanceOf(ReplicationError);

describe.concurrent('a grant that no replica confirms', () => {
  test.for([
    ['stalled', (replica) => replica.freeze(), (replica) => replica.thaw()],
    ['cut off', (replica) => replica.kill(), (replica) => replica.restart()],
  ])('is a ReplicationError and leaves no hold, if the replica is %s', async ([, fail, recover], { own, open }) => {
    const { primary, replicas, target, settled } = await own(startReplicated());
    const all = contests(open(target, QUICK), open(target), 'job');
    await expectBothCanLock(all);

    await fail(replicas[0]);
    for (const attempt of [(lock) => lock.tryLock(), (lock) => lock.lock({ wait: 300 })]) {
      await each(all, async ({ lock, outsider }) => {
        const error = await failureOf(attempt(lock));
        expect(error).toBeInstanceOf(ReplicationError);
        expect(error).toMatchObject({ code: 'REPLICATION', lockName: expect.stringContaining('job') });
        expect(lock.isHeld()).toBe(false);
        await until(async () => !(await outsider.isLocked()));
      });
    }
    await until(async () => (await primary.admin.dbsize()) === LASTING_KEYS);

    await recover(replicas[0]);
    await settled();
    await expectBothCanLock(all);
  });

  test('is not handed to a waiter either, who waits until the replica is back', async ({ own, open }) => {
    const { replicas, target } = await own(startReplicated());
    const other = open(target, QUICK);
    const errors = recordEvents(other, 'error');
    const queued = await holdAndQueue(contests(open(target), other, 'job'));
    replicas[0].freeze();
    await each(queued, ({ hold }) => hold.release());
    await until(() => errors.some((error) => error instanceof ReplicationError));
    expect(queued.filter(({ waiter }) => waiter.settled)).toEqual([]);

    replicas[0].thaw();
    await each(queued, async ({ waiter }) => (await waiter.done).next.release());
  });

  // WAIT covers only the writes of its own connection, and a repeated acquire has nothing left to write.
  test('is not taken for confirmed when it is asked for again on a new connection', async ({ own, open }) => {
    const { primary, replicas, target } = await own(startReplicated());
    const proxy = await own(startProxy(primary.port));
    const all = contests(open(proxy.url, QUICK), open(target), 'job');
    await expectBothCanLock(all);

    replicas[0].freeze();
    const cut = proxy.onNext(
      ([name]) => name === 'EVALSHA',
      (link) => link.cutAtReply(),
    );
    await each(all, ({ lock }) => expectUnconfirmed(lock.tryLock()));
    expect((await cut).open).toBe(false);
  });

  test('waits for a replica that is only slow', async ({ own, open }) => {
    const { primary, replicas, target } = await own(startReplicated());
    const client = open(target, { commandTimeout: 20_000 });
    replicas[0].freeze();
    const attempt = watch(client.getLock('job').tryLock());
    await until(
      async () => (await callsOf(primary, 'wait')) > 0 || /blocked_clients:1/.test(await primary.admin.info()),
    );
    await sleep(200);
    expect(attempt.settled).toBe(false);

    replicas[0].thaw();
    expect(await attempt.done).toBe(true);
    expect(await replicas[0].admin.exists('baton:{job}')).toBe(1);
  });
});

describe.concurrent('a renewal that no replica confirms', () => {
  test('does not count, so the holder is told', async ({ own, open }) => {
    const { replicas, target } = await own(startReplicated());
    const all = contests(open(target, { watchdogTimeout: 1500 }), open(target), 'job');
    const held = await each(all, async (contest) => ({ ...contest, hold: await contest.lock.lock() }));
    replicas[0].freeze();
    await each(held, async ({ hold }) => expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError));
  });

  test('fails an extension, and leaves the hold its first lease', async ({ own, open }) => {
    const { replicas, target } = await own(startReplicated());
    const all = contests(open(target, QUICK), open(target), 'job');
    const held = await each(all, async (contest) => ({ ...contest, hold: await contest.lock.lock(5000) }));
    replicas[0].freeze();
    await each(held, async ({ hold }) => {
      await expectUnconfirmed(hold.extend(LONG));
      expect(hold.isValid()).toBe(true);
      expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
    });
  });

  test('costs nothing if the replica is back within the lease', async ({ own, open }) => {
    const { replicas, target } = await own(startReplicated());
    const all = contests(open(target, { watchdogTimeout: 3000, commandTimeout: 500 }), open(target), 'job');
    const holds = await each(all, ({ lock }) => lock.lock());
    const expectHeldFor = (time) => each(all, async ({ rival }) => expect(await rival.tryLock(time)).toBe(false));
    replicas[0].freeze();
    await expectHeldFor(1600);
    replicas[0].thaw();
    await expectHeldFor(2000);
    expect(holds.map((hold) => hold.isValid())).not.toContain(false);
  });
});

describe.concurrent('the replicas option', () => {
  test.for([
    { replicas: 'auto', attached: 2, needed: 2 },
    { replicas: 'auto', attached: 3, needed: 3 },
    { replicas: 1, attached: 3, needed: 1 },
    { replicas: 2, attached: 2, needed: 2 },
  ])('$replicas needs $needed of $attached', async ({ replicas, attached, needed }, { own, open }) => {
    const group = await own(startReplicated({ replicas: attached }));
    const client = open(group.target, { commandTimeout: 2000, replicas });
    for (const replica of group.replicas.slice(needed)) replica.freeze();
    expect(await client.getLock('enough').tryLock()).toBe(true);
    group.replicas[0].freeze();
    await expectUnconfirmed(client.getLock('too few').tryLock());
  });

  test('0 never waits', async ({ own, open }) => {
    const { primary, replicas, target } = await own(startReplicated());
    replicas[0].freeze();
    await expectBothCanLock(contests(open(target, { replicas: 0 }), open(target, { replicas: 0 }), 'job'));
    expect(await callsOf(primary, 'wait')).toBe(0);
  });

  test('1 fails on a server that has none', async ({ own, open }) => {
    const server = await own(startServer());
    const lock = open(server.url, { ...QUICK, replicas: 1 }).getLock('job');
    await expectUnconfirmed(lock.tryLock());
    await until(async () => !(await lock.isLocked()));
  });

  test('auto sends no command per grant to a server that has none', async ({ own, open }) => {
    const server = await own(startServer());
    const lock = open(server.url).getFairLock('job');
    for (let grant = 0; grant < 300; grant++) await lock.withLock(() => {});
    expect(await callsOf(server, 'evalsha')).toBeGreaterThanOrEqual(600);
    expect((await callsOf(server, 'wait')) + (await callsOf(server, 'info'))).toBeLessThan(100);
  });

  test('auto starts to wait when a replica is added', async ({ own, open }) => {
    const { primary, target } = await own(startReplicated({ replicas: 0 }));
    const replica = await own(startServer());
    const lock = open(target, QUICK).getLock('job');
    await lock.withLock(() => {});

    await replica.admin.replicaof(HOST, primary.port);
    await eventually(() => inSync(primary, [replica]));
    replica.freeze();
    await sleep(RECOUNT);
    await expectUnconfirmed(lock.tryLock());
  });

  test('auto goes on asking for a replica that has left', async ({ own, open }) => {
    const { replicas, target } = await own(startReplicated());
    const lock = open(target, QUICK).getLock('job');
    await lock.withLock(() => {});
    await replicas[0].kill();
    await sleep(RECOUNT);
    await expectUnconfirmed(lock.tryLock());
  });

  test('auto knows of a replica that left just before the client came', async ({ own, open }) => {
    const { primary, replicas, target } = await own(startReplicated());
    await open(target)
      .getLock('job')
      .withLock(() => {});
    await replicas[0].kill();
    await until(async () => /connected_slaves:0/.test(await primary.admin.info('replication')));
    await expectUnconfirmed(open(target, QUICK).getLock('job').tryLock());
  });

  test.for([-1, 1.5, Number.NaN, '1', 'all', true])('%j is refused', (replicas) => {
    expect(() => createClient(undefined, { replicas })).toThrow(/replicas/);
  });
});
