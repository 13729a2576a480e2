import { ReplicationError } from 'redis-baton';
import { describe, expect } from 'vitest';
import {
  contests,
  each,
  expectBothCanLock,
  expectKeptThenPassed,
  expectMessagesArrive,
  holdAndQueue,
  untilReconnected,
} from '../support/topologies/contests.js';
import { startCluster } from '../support/topologies/index.js';
import { eventually } from '../support/topologies/members.js';
import { oneSlot, test } from '../support/topologies/scene.js';
import { failureOf } from '../support/waiting.js';

describe.concurrent('a Cluster', { timeout: 60_000 }, () => {
  test.for([
    ['hands over to its replica', (server, cluster) => cluster.failover(server), () => {}],
    ['crashes', (server) => server.kill(), (server) => server.restart()],
    ['hangs', (server) => server.freeze(), (server) => server.thaw()],
  ])('holders keep their locks and waiters enter when a primary %s', async ([, fail, recover], { own, open }) => {
    const cluster = await own(startCluster());
    const { name, key } = oneSlot();
    const old = await cluster.primaryOf(key);
    // The failing node is the only one that the clients were told of.
    const all = contests(open(old.url), open(old.url), name);
    const queued = await holdAndQueue(all);
    expect((await old.admin.keys('*')).sort()).toEqual((await cluster.keys('*')).sort());

    await fail(old, cluster);
    await eventually(async () => (await cluster.primaryOf(key)) !== old);
    await untilReconnected(all);
    await expectKeptThenPassed(queued);
    await expectBothCanLock(all);

    await recover(old);
    await cluster.settled();
    await expectBothCanLock(all);
    await expectMessagesArrive(all);
  });

  test('a stalled replica stops the grants of its own shard only', async ({ own, open }) => {
    const cluster = await own(startCluster({ nodeTimeout: 30_000 }));
    const client = open(cluster.target, { commandTimeout: 1500 });
    const other = open(cluster.target);
    const stalled = oneSlot();
    const primary = await cluster.primaryOf(stalled.key);
    let healthy = oneSlot();
    while ((await cluster.primaryOf(healthy.key)) === primary) healthy = oneSlot();
    const replica = await cluster.replicaOf(primary);
    const all = contests(client, other, stalled.name);

    replica.freeze();
    await each(all, async ({ lock }) => expect(await failureOf(lock.tryLock())).toBeInstanceOf(ReplicationError));
    await expectBothCanLock(contests(client, other, healthy.name));
    const spanning = client.getMultiLock(healthy.name, stalled.name);
    expect(await failureOf(spanning.tryLock())).toBeInstanceOf(ReplicationError);
    await (await other.getLock(healthy.name).lock({ wait: 5000 })).release();

    replica.thaw();
    await expectBothCanLock(all);
  });
});
