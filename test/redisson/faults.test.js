// Redisson mode on a server that refuses a script's commands part of the way through.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { callScript } from '../protocol/wire.js';
import { startServer } from '../support/server.js';
import { startCluster } from '../support/topologies/cluster.js';

const lease = 60_000;
const JAVA_THREAD = 'a-b-c-d-e:1';
const acquire = (id, terms) => ({ id, verb: 'acquire', lease, ...terms });
const release = (id) => ({ id, verb: 'release' });

const senderTo =
  ({ admin }, name) =>
  (operation) =>
    callScript(admin, 'ann', [{ key: `baton:{${name}}`, ...operation }], { javaKeyOf: () => name });

describe('while the slot migrates', () => {
  let cluster;

  beforeAll(async () => {
    cluster = await startCluster({ replicas: 0 });
  }, 30_000);

  afterAll(() => cluster.stop());

  async function contentsOf({ admin }, name) {
    const keys = (await admin.keys(`*${name}*`)).sort();
    return Promise.all(keys.map(async (key) => [key, await admin.dumpBuffer(key)]));
  }

  const [write, read] = [{ java: 'pair' }, { java: 'pair', weight: 1 }];

  test.for([
    ['release', [acquire('ann:1', { java: 'plain' })], release('ann:1')],
    ['last-reader', [acquire('ann:1', read)], release('ann:1')],
    ['hand-off', [acquire('ann:1', write), acquire('ann:2', read)], release('ann:1')],
    ['downgrade', [acquire('ann:1', write)], { id: 'ann:1', verb: 'renew', lease, downgrade: true }],
  ])('%s changes nothing, and works afterwards', async ([name, before, change]) => {
    const source = await cluster.primaryOf(name);
    const send = senderTo(source, name);
    for (const operation of before) await send(operation);
    const destination = await cluster.moveSlot(name, {
      async during() {
        expect((await send({ id: 'ann:1', verb: 'renew', lease })).replies).toEqual(['ok']);
        const contents = await contentsOf(source, name);
        const { replies } = await send(change);
        expect(await contentsOf(source, name)).toEqual(contents);
        expect(replies).toEqual([expect.stringMatching(/TRYAGAIN|non local key/)]);
      },
    });
    expect((await senderTo(destination, name)(change)).replies).toEqual(['ok']);
  });
});

describe('out of memory', () => {
  let server;

  beforeAll(async () => {
    server = await startServer();
  });

  afterAll(() => server.stop());

  async function fillUp() {
    await server.admin.config('SET', 'maxmemory', 1);
    onTestFinished(() => server.admin.config('SET', 'maxmemory', 0));
  }

  test('a fenced lock is handed on', async () => {
    const send = senderTo(server, 'fenced');
    const { replies } = await send(acquire('ann:1', { fenced: true }));
    await send(acquire('ann:2', { fenced: true }));
    await fillUp();
    const released = await send(release('ann:1'));
    expect(released.replies).toEqual(['ok']);
    const [, id, , token] = released.messages[0].split(' ');
    expect(id).toBe('ann:2');
    expect(Number(token)).toBeGreaterThan(Number(replies[0].split(' ')[1]));
    expect(await server.admin.get('redisson_lock_token:{fenced}')).toBe(token);
  });

  test("a wait for Java's fair lock can be cancelled", async () => {
    const send = senderTo(server, 'fair');
    await server.admin.multi().hset('fair', JAVA_THREAD, 1).pexpire('fair', lease).exec();
    for (const id of ['ann:1', 'ann:2']) await send(acquire(id, { java: 'fair' }));
    await fillUp();
    expect((await send(release('ann:1'))).replies).toEqual(['ok']);
  });
});
