// A flush sends no message, so holders have to find it out. These leases are fixed, and no renewal can tell them.
import { LockLostError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { durationOf, LONG, SLACK } from '../support/faults.js';
import { allTypes } from '../support/lock-types.js';
import { startServer } from '../support/server.js';
import { startCluster, startReplicated } from '../support/topologies/index.js';
import { test } from '../support/topologies/scene.js';
import { callsOf } from '../support/topologies/statistics.js';
import { abortOf, inParallel, sleep, until } from '../support/waiting.js';

const PERIOD = 1000;

const takeMany = (client, prefix, count) =>
  inParallel(count, (index) => allTypes[index % allTypes.length].open(client, `${prefix}${index}`).lock(LONG));

async function expectAllTold(holds) {
  const reasons = Promise.all(holds.map(({ signal }) => abortOf(signal)));
  expect(await durationOf(Promise.race([reasons, sleep(PERIOD + 2 * SLACK)]))).toBeLessThan(PERIOD + SLACK);
  for (const reason of await reasons) expect(reason).toBeInstanceOf(LockLostError);
}

describe.concurrent('after a flush', () => {
  test('holders of every type are told, old and young', async ({ own, open }) => {
    const server = await own(startServer());
    const client = open(server.url);
    const old = [
      ...(await takeMany(client, 'old', 100)),
      await client.getSemaphore('pool', 2).acquire({ lease: LONG }),
    ];
    await sleep(PERIOD + 100);
    const young = await takeMany(client, 'young', 100);
    await server.admin.flushall();
    const later = await takeMany(client, 'later', 20);
    await expectAllTold([...old, ...young]);
    expect(later.filter((hold) => hold.isValid())).toHaveLength(20);
  });

  test('a holder is told although the oldest hold is released first', async ({ own, open }) => {
    const server = await own(startServer());
    const client = open(server.url);
    const [oldest, next] = [await client.getLock('a').lock(LONG), await client.getLock('b').lock(LONG)];
    await server.admin.flushall();
    await expect(oldest.release()).rejects.toThrow(LockLostError);
    await expectAllTold([next]);
  });

  test('a named owner that takes its spin lock again does not hide the loss', async ({ own, open }) => {
    const server = await own(startServer());
    const [client, other] = [open(server.url), open(server.url)];
    await client.getSpinLock('a', { owner: 'job' }).lock(LONG);
    const { signal } = await client.getSpinLock('b').lock(LONG);
    await server.admin.flushall();
    await other.getSpinLock('a', { owner: 'job' }).lock(LONG);
    await until(() => signal.aborted, 2 * PERIOD + SLACK);
  });

  test('of any one shard, its holders are told and no others', async ({ own, open }) => {
    const cluster = await own(startCluster({ nodeTimeout: 30_000 }));
    const client = open(cluster.target);
    let holds = await inParallel(60, (index) => client.getLock(`lock${index}`).lock(LONG));
    for (const { admin } of cluster.servers) {
      if ((await admin.role())[0] !== 'master') continue;
      const keys = await admin.keys('*');
      await admin.flushall();
      await expectAllTold(holds.filter(({ name }) => keys.includes(`baton:{${name}}`)));
      const left = holds.filter((hold) => hold.isValid());
      expect(left).toHaveLength(holds.length - keys.length);
      holds = left;
    }
    expect(holds).toEqual([]);
  });
});

describe.concurrent('looking out for a flush', () => {
  test('costs one command a second for any number of holds, and no WAIT', async ({ own, open }) => {
    const { primary } = await own(startReplicated());
    const client = open(primary.url, { replicas: 1 });
    await inParallel(500, (index) => client.getLock(`lock${index}`).lock(LONG));
    // A renewal of an uncontended lock runs one HEXISTS.
    const counts = () => Promise.all(['hexists', 'wait'].map((command) => callsOf(primary, command)));
    const [[renewals, waits], start] = [await counts(), performance.now()];
    await until(async () => (await counts())[0] >= renewals + 2);
    const after = await counts();
    expect(after[0] - renewals).toBeLessThanOrEqual((performance.now() - start) / PERIOD + 1);
    expect(after[1]).toBe(waits);
  });

  test('costs nothing for short holds, nor once nothing is held', async ({ own, open }) => {
    const server = await own(startServer());
    const lock = open(server.url).getLock('a');
    const hold = await lock.lock(LONG);
    await until(async () => (await callsOf(server, 'hexists')) > 0);
    await hold.release();
    const before = await callsOf(server, 'evalsha');
    for (let round = 0; round < 15; round++) await lock.withLock(() => sleep(100), { lease: LONG });
    await sleep(PERIOD + 200);
    expect((await callsOf(server, 'evalsha')) - before).toBe(2 * 15);
  });
});
