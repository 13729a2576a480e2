// What routine events at replicas cost under default settings. The limits are those of docs/deployment.md.
import { connect } from 'node:net';
import { ReplicationError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { durationOf } from '../support/faults.js';
import { startProxy } from '../support/proxy.js';
import { HOST, startServer } from '../support/server.js';
import { contests, each } from '../support/topologies/contests.js';
import { startCluster, startReplicated, startSentinel } from '../support/topologies/index.js';
import { eventually, replicationOf } from '../support/topologies/members.js';
import { behindFronts } from '../support/topologies/nat.js';
import { oneSlot, test } from '../support/topologies/scene.js';
import { failureOf, sleep, until, watch } from '../support/waiting.js';

const LONGEST_PAUSE = 15_000;
const LOSSES = [
  ['dies', (replica) => replica.kill()],
  ['freezes', (replica) => replica.freeze()],
];

/** Takes a new lock every few ms, and keeps them all. */
function keepGranting(client, prefix) {
  const granted = [];
  let isOver = false;
  const attempts = (async () => {
    const all = [];
    for (let number = 0; !isOver; number++) {
      const name = `${prefix}${number}`;
      const attempt = client.detached(() => client.getLock(name).lock(600_000));
      all.push(attempt.then(() => granted.push(name)));
      await sleep(25);
    }
    await Promise.all(all);
  })();
  return {
    granted,
    stop() {
      isOver = true;
      return attempts;
    },
  };
}

/** Each type waits without limit, through `client` and through a client that starts now. */
function lockEveryType(client, newcomer, name) {
  const all = [...contests(client, client, `${name}/old`), ...contests(newcomer, newcomer, `${name}/new`)];
  return each(all, ({ lock }) => lock.withLock(() => {}));
}

describe.concurrent('a planned Sentinel failover', { timeout: 60_000 }, () => {
  test.for([1, 2, 3])('forgets no grant, with %i replicas', async (replicas, { own, open }) => {
    const group = await own(startSentinel({ replicas, downAfter: 30_000 }));
    const old = await group.primary();
    // The second client asks only a Sentinel that does not lead the failover.
    const targets = [group.target, { ...group.target, sentinels: group.target.sentinels.slice(-1) }];
    const loads = targets.map((target, index) => keepGranting(open(target), `steady ${index}:`));
    await until(() => loads.every(({ granted }) => granted.length > 5));

    const failover = group.failover();
    const promoted = async () => (await Promise.all(group.servers.map(replicationOf))).filter(isPrimary).length > 1;
    await eventually(promoted);
    loads.push(keepGranting(open(group.target), 'newcomer:'));
    const next = await failover;
    const counts = loads.map(({ granted }) => granted.length);
    await until(() => loads.every(({ granted }, index) => granted.length > counts[index] + 5), 20_000);
    await Promise.all(loads.map((load) => load.stop()));

    expect(next).not.toBe(old);
    const kept = new Set(await next.admin.keys('*'));
    expect(loads.flatMap(({ granted }) => granted).filter((name) => !kept.has(`baton:{${name}}`))).toEqual([]);
  });
});

const isPrimary = ({ role }) => role === 'master';

describe.concurrent('locking goes on', () => {
  const expectSteady = async (client, newcomer) => {
    // Longer than a client takes to notice a replica.
    for (const end = performance.now() + 2500; performance.now() < end; await sleep(50)) {
      await client.getLock('job').withLock(() => {}, { wait: 0 });
    }
    await newcomer.getLock('job').withLock(() => {}, { wait: 0 });
  };

  test('while a first replica loads its snapshot', async ({ own, open }) => {
    const { primary, target } = await own(startReplicated({ replicas: 0 }));
    await primary.admin.mset(Array.from({ length: 400 }, (_, index) => `key ${index}`));
    const replica = await own(startServer({ args: ['--key-load-delay', 100_000] }));
    const client = open(target);
    await expectSteady(client, client);

    await replica.admin.replicaof(HOST, primary.port);
    const isLoading = async () => /state=online,offset=0,/.test((await replicationOf(primary)).slave0);
    await until(async () => (await client.getLock('job').withLock(isLoading, { wait: 0 })) === true);
    await expectSteady(client, open(target));
    expect(await isLoading()).toBe(true);
  });

  test('while a tool follows the stream, and after that', async ({ own, open }) => {
    const { primary, target } = await own(startReplicated({ replicas: 0 }));
    const client = open(target);
    // As `redis-cli --replica` does.
    const tool = connect(primary.port, HOST).resume();
    own({ stop: () => tool.destroy() });
    tool.write('SYNC\r\n');
    await until(async () => /state=online/.test((await replicationOf(primary)).slave0));
    await expectSteady(client, open(target));
    tool.destroy();
    await expectSteady(client, open(target));
  });
});

describe.concurrent('the pause ends in time, and renewed holds survive,', { timeout: 60_000 }, () => {
  async function expectPause({ open, target, name, lose, longest }) {
    const client = open(target);
    const holds = await each(contests(client, client, `${name}/held`), ({ lock }) => lock.lock());
    await lose();
    const locking = watch(lockEveryType(client, open(target), name));
    const latecomer = sleep(longest / 3).then(() =>
      open(target)
        .getLock(`${name}/late`)
        .withLock(() => {}),
    );
    const extending = each(holds, (hold) => until(() => hold.extend(60_000).then(() => true, retried), 30_000));
    expect(await durationOf(Promise.all([locking.done, latecomer]))).toBeLessThan(longest);
    await Promise.all([locking.done, extending]);
    expect(holds.map((hold) => hold.isValid())).not.toContain(false);
  }
  const retried = (error) => void expect(error).toBeInstanceOf(ReplicationError);

  test.for(LOSSES)('when the only replica of one address %s', async ([, lose], { own, open }) => {
    const { target, replicas } = await own(startReplicated());
    await expectPause({ open, target, name: 'job', lose: () => lose(replicas[0]), longest: LONGEST_PAUSE });
  });

  test.for([...LOSSES.map((loss) => [...loss, 1500, 8000]), ...LOSSES.map((loss) => [...loss, 30_000, LONGEST_PAUSE])])(
    'when the only replica under Sentinel %s (%#)',
    async ([, lose, downAfter, longest], { own, open }) => {
      const { target, servers } = await own(startSentinel({ downAfter }));
      await expectPause({ open, target, name: 'job', lose: () => lose(servers[1]), longest });
    },
  );

  test('for new clients too, when one that saw the replica has frozen', async ({ own, open }) => {
    const { primary, replicas, target } = await own(startReplicated());
    const front = await own(startProxy(primary.port));
    await open(front.url, { commandTimeout: 1000 }).getLock('of the frozen one').lock();
    await until(async () => (await primary.admin.pubsub('CHANNELS', '*replicas*')).length > 0);
    front.swallow();
    await replicas[0].kill();
    // A new client pauses for as long as that replica is counted, and so the later one not at all.
    await open(target).getLock('first').lock({ wait: LONGEST_PAUSE });
    expect(await open(target).getLock('later').tryLock()).toBe(true);
  });

  test('when a second replica under Sentinel dies during the pause', async ({ own, open }) => {
    const { target, servers } = await own(startSentinel({ replicas: 2, downAfter: 30_000 }));
    const lose = async () => {
      await servers[1].kill();
      own(sleep(8000).then(() => servers[2].kill()));
    };
    await expectPause({ open, target, name: 'job', lose, longest: LONGEST_PAUSE });
  });

  test.for([
    [...LOSSES[0], 1500, 9000],
    [...LOSSES[1], 30_000, LONGEST_PAUSE],
  ])('when the only replica of a shard %s', async ([, lose, nodeTimeout, longest], { own, open }) => {
    const cluster = await own(startCluster({ nodeTimeout }));
    const { name, key } = oneSlot();
    const replica = await cluster.replicaOf(await cluster.primaryOf(key));
    await expectPause({ open, target: cluster.target, name, lose: () => lose(replica), longest });
  });
});

describe.concurrent('a primary whose replica may have been promoted', { timeout: 60_000 }, () => {
  test('is left as soon as its name leads to the new one', async ({ own, open }) => {
    const { primary, replicas } = await own(startReplicated());
    const name = await own(startProxy(primary.port));
    const client = open(name.url);
    await client.getLock('before').withLock(() => {});

    await replicas[0].admin.replicaof('NO', 'ONE');
    name.leadTo(replicas[0].port);
    await client.getLock('after').lock();
    expect(await replicas[0].admin.exists('baton:{after}')).toBe(1);
  });

  test('has its releases repeated on the new one, even by a client that closes', async ({ own, open }) => {
    const { primary, replicas } = await own(startReplicated());
    const name = await own(startProxy(primary.port));
    const client = open(name.url, { commandTimeout: 10_000 });
    const all = contests(client, open(replicas[0].url), 'job');
    const holds = await each(all, ({ lock }) => lock.lock(600_000));

    await replicas[0].admin.replicaof('NO', 'ONE');
    await each(holds, (hold) => hold.release());
    name.leadTo(replicas[0].port);
    await client.close();
    await each(all, ({ rival }) => rival.lock({ wait: LONGEST_PAUSE }));
  });

  test('has the end of a wait at a condition repeated on the new one', async ({ own, open }) => {
    const { primary, replicas } = await own(startReplicated());
    const name = await own(startProxy(primary.port));
    const lock = open(name.url).getLock('job');
    const stop = new AbortController();
    const waiting = failureOf(lock.withLock(() => lock.newCondition().await({ signal: stop.signal })));
    const observer = open(primary.url);
    await until(async () => {
      const { holders, waiters } = await observer.inspect('job');
      return holders.length === 0 && waiters.length === 1;
    });
    await observer.getLock('confirms all before it').lock();

    await replicas[0].admin.replicaof('NO', 'ONE');
    stop.abort(new Error('enough'));
    await until(async () => (await observer.inspect('job')).holders.length === 1);
    name.leadTo(replicas[0].port);
    expect(await waiting).toMatchObject({ message: 'enough' });
  });

  test('grants nothing for as long as no Sentinel can be asked', async ({ own, open }) => {
    const group = await own(startSentinel());
    const { fronts, addresses } = await behindFronts(group.sentinels, (port) => own(startProxy(port)));
    const stranded = open({ ...group.target, sentinels: addresses, updateSentinels: false });
    await stranded.getLock('before').withLock(() => {});
    await (await group.primary()).admin.acl('SETUSER', 'default', '-slaveof', '-replicaof', '-client');

    for (const front of fronts) front.pause();
    const next = await group.failover();
    const waiting = stranded.getLock('waits').lock();
    expect(await failureOf(stranded.getLock('tries').tryLock(LONGEST_PAUSE))).toBeInstanceOf(ReplicationError);
    for (const front of fronts) front.heal();
    await waiting;
    expect(await next.admin.exists('baton:{waits}')).toBe(1);
  });
});
