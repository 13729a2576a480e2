import { createClient } from 'redis-baton';
import { describe, expect } from 'vitest';
import { cluster } from '../support/deployments.js';
import { testOn } from '../support/fixtures.js';
import { LASTING_KEYS, lockTypes } from '../support/lock-types.js';
import { canTake, criticalSection, recordEvents } from '../support/observers.js';
import {
  contests,
  each,
  expectBothCanLock,
  expectKeptThenPassed,
  expectLocksWork,
  expectMessagesArrive,
  holdAndQueue,
  WAIT,
} from '../support/topologies/contests.js';
import { fieldsOf } from '../support/topologies/members.js';
import { oneSlot } from '../support/topologies/scene.js';
import { callsOf, hasShardChannels, sumOver } from '../support/topologies/statistics.js';
import { inParallel, until, watch } from '../support/waiting.js';

const test = testOn(cluster);

const NAMES = [
  '{',
  '}',
  '{}',
  '}{',
  '}}',
  '{a}',
  'a}b',
  '}a',
  '%7Da',
  '{a}{b}',
  ' ',
  'a\r\nb',
  '\0',
  '*',
  'ключ',
  '🔒',
];

async function shardsInUse(redis, name) {
  const keys = await Promise.all((await redis.primaries()).map(({ admin }) => admin.keys(`*${name}*`)));
  return keys.filter((found) => found.length > 0).length;
}

describe('names', () => {
  test('any string is a name, and a lock of its own', async ({ client, other }) => {
    const names = [...NAMES, 'x'.repeat(1024)];
    const holds = await Promise.all(names.map((name) => client.getLock(name).lock({ wait: 0 })));
    const waiters = names.map((name) => watch(other.getLock(name).withLock(() => name, { wait: WAIT })));
    expect(await Promise.all(names.map((name) => other.getLock(name).isLocked()))).not.toContain(false);
    expect(waiters.filter(({ settled }) => settled)).toEqual([]);

    await Promise.all(holds.map((hold) => hold.release()));
    expect(await Promise.all(waiters.map(({ done }) => done))).toEqual(names);
  });

  test('every lock type works on a name that empties the hash tag', async ({ client, other, name }) => {
    await expectLocksWork(client, other, `}${name}`);
  });

  test.for(['{app}:', '{}', 'a{b:', ''])('the prefix %j works', async (prefix, { connect, name }) => {
    await expectLocksWork(connect({ prefix }), connect({ prefix }), name);
  });
});

describe('a multi-lock across shards', () => {
  const membersOf = (name) => Array.from({ length: 60 }, (_, index) => `${name}/${index}`);

  test('takes and frees all its members', async ({ client, other, redis, name }) => {
    const hold = await client.getMultiLock(membersOf(name)).lock();
    expect(await shardsInUse(redis, name)).toBe(3);
    expect(await Promise.all(membersOf(name).map((member) => other.getLock(member).tryLock()))).not.toContain(true);
    await hold.release();
    expect(await redis.keysOf(name)).toEqual([]);
  });

  test('takes none while one is held elsewhere', async ({ client, other, name }) => {
    const [taken, ...rest] = membersOf(name);
    await other.getLock(taken).lock();
    expect(await client.getMultiLock(membersOf(name)).tryLock(100)).toBe(false);
    expect(await canTake(other.getMultiLock(rest))).toBe(true);
  });

  test('does not deadlock with one in the opposite order', async ({ client, other, name }) => {
    const members = membersOf(name).slice(0, 12);
    const locks = [client.getMultiLock(members), other.getMultiLock(members.toReversed())];
    const section = criticalSection();
    await inParallel(20, (index) => locks[index % 2].withLock(() => section.pass(), { wait: WAIT }));
    expect(section).toMatchObject({ passes: 20, mostInside: 1 });
  });
});

test('a grant is not broadcast to every node', async ({ client, other, redis, name, skip }) => {
  skip(!(await hasShardChannels(redis.servers[0])), 'Redis 6.2 can only broadcast');
  const broadcasts = async ({ admin }) =>
    Number(fieldsOf(await admin.cluster('INFO')).cluster_stats_messages_publish_sent ?? 0);
  const count = async () => ({
    broadcasts: await sumOver(redis.servers, broadcasts),
    messages: await sumOver(redis.servers, (server) => callsOf(server, 'spublish')),
  });

  const before = await count();
  await expectLocksWork(client, other, name);
  const after = await count();
  expect(after.messages).toBeGreaterThan(before.messages);
  expect(after.broadcasts).toBe(before.broadcasts);
});

describe('when a slot moves', () => {
  test('holders keep their locks and waiters enter', async ({ client, other, redis }) => {
    const { name, key } = oneSlot();
    const all = contests(client, other, name);
    const queued = await holdAndQueue(all);
    const to = await redis.moveSlot(key);
    expect((await to.admin.keys(`*${name}*`)).length).toBeGreaterThanOrEqual(lockTypes.length);
    await expectKeptThenPassed(queued);
    await expectMessagesArrive(all);
  });

  test.for([
    ['still on the old shard', () => {}],
    ['already on the new shard', ({ moveKeys }) => moveKeys()],
  ])('locks that are %s pass on meanwhile', async ([, prepare], { client, other, redis }) => {
    const { name, key } = oneSlot();
    const queued = await holdAndQueue(contests(client, other, name));
    await redis.moveSlot(key, {
      async during(move) {
        await prepare(move);
        await expectKeptThenPassed(queued);
      },
    });
    await until(async () => (await redis.keysOf(name)).length === LASTING_KEYS);
  });

  test('new locks are taken meanwhile, beside old ones, and outlast the move', async ({ client, other, redis }) => {
    const { name, key } = oneSlot();
    const old = await holdAndQueue(contests(client, other, `${name}old`));
    let fresh;
    await redis.moveSlot(key, {
      async during() {
        const all = contests(client, other, `${name}new`);
        await Promise.all([expectBothCanLock(all), each(old, ({ hold }) => hold.extend(60_000))]);
        fresh = await holdAndQueue(all);
      },
    });
    await expectKeptThenPassed([...old, ...fresh]);
  });

  // Redis 6.2 redirects a whole call when only some of its keys have left.
  test('a held lock is not granted anew by the new shard when asked for beside a free one', async ({
    client,
    other,
    redis,
  }) => {
    const { name, key } = oneSlot();
    await client.getLock(`${name}held`).lock();
    await other.getLock(`${name}free`).isLocked();
    await redis.moveSlot(key, {
      async during() {
        const attempts = ['held', 'free'].map((end) => other.getLock(name + end).tryLock());
        expect(await Promise.all(attempts)).toEqual([false, true]);
      },
    });
  });

  test('holds are renewed meanwhile', async ({ connect, other, redis }) => {
    const { name, key } = oneSlot();
    const all = contests(connect({ watchdogTimeout: 900 }), other, name);
    const holds = await each(all, ({ lock }) => lock.lock());
    const expectHeldForALease = () => each(all, async ({ rival }) => expect(await rival.tryLock(1000)).toBe(false));
    await redis.moveSlot(key, {
      async during({ moveKeys }) {
        await expectHeldForALease();
        await moveKeys();
        await expectHeldForALease();
      },
    });
    expect(holds.map((hold) => hold.isValid())).not.toContain(false);
  });

  test('contenders take turns, move after move', async ({ client, other, redis }) => {
    const { name, key } = oneSlot();
    const losses = [client, other].map((side) => recordEvents(side, 'lost'));
    const all = contests(client, other, name).map((contest) => ({ ...contest, section: criticalSection() }));
    let moving = true;
    const contend = async (lock, section) => {
      while (moving) await lock.withLock(() => section.pass(), { wait: WAIT });
    };
    const contending = watch(
      each(all, ({ lock, rival, section }) => Promise.all([lock, rival].map((side) => contend(side, section)))),
    );
    const untilAllHavePassed = () => {
      const marks = all.map(({ section }) => section.passes + 2);
      return until(() => contending.settled || all.every(({ section }, index) => section.passes >= marks[index]));
    };

    try {
      for (let move = 0; move < 3; move++) await redis.moveSlot(key, { during: untilAllHavePassed });
      await untilAllHavePassed();
    } finally {
      moving = false;
    }
    await contending.done;
    await each(all, ({ section }) => expect(section.mostInside).toBe(1));
    expect(losses.flat()).toEqual([]);
  });

  test("messages arrive again if it was the slot of a client's inbox", async ({ connect, redis, name, skip }) => {
    skip(!(await hasShardChannels(redis.servers[0])), 'Redis 6.2 ties no channel to a slot');
    const prefix = `${name}:`;
    const { name: start, key } = oneSlot();
    const all = contests(connect({ prefix }), connect({ prefix }), start);
    await expectKeptThenPassed(await holdAndQueue(all));
    const primary = await redis.primaryOf(key);
    const inboxes = () => primary.admin.pubsub('SHARDCHANNELS', `${prefix}*`);
    const before = await inboxes();
    expect(before).not.toEqual([]);

    // All of a shard's inboxes may share one slot.
    for (const inbox of before) if ((await redis.primaryOf(inbox)) === primary) await redis.moveSlot(inbox);
    await expectKeptThenPassed(await holdAndQueue(all));
    const home = await redis.primaryOf(key);
    await until(async () => (await home.admin.pubsub('SHARDCHANNELS', `${prefix}*`)).length >= before.length);
    await expectMessagesArrive(all);
  });
});

// As a node's map does for a moment when it has heard of a primary's demotion before its successor's claim.
test('a slot that the map leaves out is found by asking any node', async ({ redis, name, onTestFinished }) => {
  // The client asks the owner of the first slot, so that must be neither the lock's node nor the seed.
  const [[, , [, firstPort]]] = (await redis.servers[0].admin.cluster('SLOTS')).sort((a, b) => a[0] - b[0]);
  let lockName = name;
  while ((await redis.primaryOf(`baton:{${lockName}}`)).port === firstPort) lockName += '+';
  const home = await redis.primaryOf(`baton:{${lockName}}`);
  const seed = (await redis.primaries()).find((server) => server !== home && server.port !== firstPort);
  const slot = await seed.admin.cluster('KEYSLOT', lockName);
  const client = createClient(seed.url);
  onTestFinished(() => client.close());
  await seed.admin.cluster('DELSLOTS', slot);
  await client.getLock(lockName).withLock(() => {});
  await redis.settled();
  expect(await canTake(client.getLock(lockName))).toBe(true);
});
