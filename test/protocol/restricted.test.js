// The script on a server that refuses it TIME, or publishing.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startServer } from '../support/server.js';
import { startCluster } from '../support/topologies/cluster.js';
import { CHANNEL_PREFIX, callScript, serverTime } from './wire.js';

const lease = 60_000;
const voidAfter = Number.MAX_SAFE_INTEGER;
const acquire = (key, id, terms) => ({ key, id, verb: 'acquire', lease, ...terms });
const ping = (key) => ({ key, id: 'ann:0', kind: 'server', verb: 'ping' });

let server;

beforeAll(async () => {
  server = await startServer();
});

afterAll(() => server.stop());

/** Resolves to a `callScript` for a user who lacks `commands`. */
async function without(commands, { admin } = server) {
  const username = commands.join('-');
  await admin.acl('SETUSER', username, 'on', '>secret', '~*', '&*', '+@all', ...commands.map((each) => `-${each}`));
  const redis = admin.duplicate({ username, password: 'secret' });
  onTestFinished(() => redis.disconnect());
  const call = (client, operations, options) => callScript(redis, client, operations, { voidAfter, ...options });
  return Object.assign(call, { redis });
}

describe('without TIME', () => {
  async function withoutTime({ skip }, on = server) {
    const [known] = await on.admin.command('INFO', 'PEXPIRETIME');
    skip(!known, 'PEXPIRETIME needs Redis 7');
    return without(['time'], on);
  }

  test('ping has the clock, and leaves its key as it was', async (context) => {
    const call = await withoutTime(context);
    const { admin } = server;
    await admin.multi().rpush('list', 'item').pexpire('list', lease).exec();
    const expiry = await admin.pexpiretime('list');
    for (const key of ['missing', 'list']) {
      const before = await serverTime(admin);
      const { now, replies } = await call('ann', [ping(key)]);
      expect(replies).toEqual(['ok']);
      expect(now).toBeGreaterThanOrEqual(before);
      expect(now).toBeLessThanOrEqual(await serverTime(admin));
    }
    expect([await admin.exists('missing'), await admin.pexpiretime('list')]).toEqual([0, expiry]);
  });

  test('a lock is handed on, and its first holder keeps its exact expiry', async (context) => {
    const call = await withoutTime(context);
    const key = 'handed';
    expect((await call('ann', [acquire(key, 'ann:1')])).replies).toEqual(['granted']);
    const expiry = await server.admin.pexpiretime(key);
    const { now, replies } = await call('ann', [acquire(key, 'ann:2')]);
    expect(replies).toEqual([`queued ${expiry - now + 1} ann:1`]);
    const released = await call('ann', [{ key, id: 'ann:1', verb: 'release' }]);
    expect(released.messages).toEqual([`granted ann:2 ${released.now + lease} 0 "${key}"`]);
  });

  test('spin locks and Redisson mode work, and a late call does nothing', async (context) => {
    const call = await withoutTime(context);
    for (const [id, reply] of Object.entries({ 'ann:1': 'granted', 'ann:2': 'refused' })) {
      expect((await call('ann', [acquire('spin', id, { kind: 'spin' })])).replies).toEqual([reply]);
      const shared = await call('ann', [acquire('shared', id, { last: true })], { javaKeyOf: () => 'java' });
      expect(shared.replies).toEqual([reply]);
    }
    expect(await server.admin.get('spin')).toBe('baton:ann:1');
    const late = await call('ann', [acquire('late', 'ann:1')], { voidAfter: (await serverTime(server.admin)) - 1 });
    expect([late.replies, await server.admin.exists('late')]).toEqual([['late'], 0]);
  });

  test('a key that never expires is left alone, and fails only its own command', async (context) => {
    const call = await withoutTime(context);
    await server.admin.set('data', 'mine');
    const { replies } = await call('ann', [acquire('data', 'ann:1'), acquire('beside', 'ann:2')]);
    expect(replies).toEqual([expect.stringMatching(/^error 0 .*WRONGTYPE/), 'granted']);
    expect([await server.admin.get('data'), await server.admin.pttl('data')]).toEqual(['mine', -1]);
  });

  test('tokens rise, even beside a client that has TIME', async (context) => {
    const call = await withoutTime(context);
    const withTime = (client, operations) => callScript(server.admin, client, operations, { voidAfter });
    let last = (await serverTime(server.admin)) * 1000 - 1;
    for (let turn = 0; turn < 60; turn++) {
      const id = `ann:${turn}`;
      const operations = [acquire('fenced', id, { fenced: true }), { key: 'fenced', id, verb: 'release' }];
      const { replies } = await (turn % 3 === 2 ? withTime : call)('ann', operations);
      const token = Number(replies[0].split(' ')[1]);
      expect(token).toBeGreaterThan(last);
      last = token;
    }
  });

  test('a server that is out of memory refuses new locks, and nothing else', async (context) => {
    const call = await withoutTime(context);
    await call('ann', [acquire('held', 'ann:1', { fenced: true })]);
    await server.admin.config('SET', 'maxmemory', 1);
    onTestFinished(() => server.admin.config('SET', 'maxmemory', 0));
    for (const [operation, reply] of [
      [acquire('new', 'ann:2'), /^error 0 .*OOM/],
      [acquire('new', 'ann:2', { kind: 'spin' }), /^error 0 .*OOM/],
      [ping('new'), /^ok/],
      [{ key: 'new', id: 'ann:2', verb: 'renew', lease }, /^gone/],
      [{ key: 'held', id: 'ann:1', verb: 'renew', lease }, /^ok/],
      [{ key: 'held', id: 'ann:1', verb: 'release' }, /^ok/],
    ]) {
      expect((await call('ann', [operation])).replies[0]).toMatch(reply);
    }
    expect(await server.admin.exists('new')).toBe(0);
  });

  test('both ends of a migrating slot have a clock', async (context) => {
    const cluster = await startCluster({ replicas: 0 });
    onTestFinished(() => cluster.stop());
    const [old, fresh] = ['{moving}old', '{moving}new'];
    const source = await withoutTime(context, await cluster.primaryOf(old));
    await source('ann', [acquire(old, 'ann:1')]);
    await cluster.moveSlot(old, {
      async during({ to }) {
        expect((await source('ann', [acquire(old, 'ann:2', { last: true })])).replies).toEqual(['refused']);
        await expect(source('ann', [acquire(fresh, 'ann:3')])).rejects.toThrow(/^ASK/);
        const destination = await withoutTime(context, to);
        await destination.redis.asking();
        expect((await destination('ann', [acquire(fresh, 'ann:3')])).replies).toEqual(['granted']);
      },
    });
  }, 30_000);
});

describe('without publishing', () => {
  const relayed = ({ messages }) => messages.map((line) => JSON.parse(/^relay (.*)/.exec(line)[1]));

  // The waiter says that it listens, and the script can see no subscriber.
  test.for([
    ['bob', ['publish']],
    ['bob', ['publish', 'pubsub']],
    ['bob{tag}', ['@pubsub']],
  ])('%s stays alive, and its grants are relayed, without %j', async ([waiter, commands], { task }) => {
    const call = await without(commands);
    const key = task.id;
    await call('ann', [acquire(key, 'ann:1')]);
    await call(waiter, [acquire(key, 'bob:1', { weight: 1 }), acquire(key, 'bob:2', { weight: 1 })]);
    const released = await call('ann', [{ key, id: 'ann:1', verb: 'release' }]);
    const grants = [1, 2].map((serial) => `granted bob:${serial} ${released.now + lease} 0 "${key}"`);
    expect(relayed(released)).toEqual([[`${CHANNEL_PREFIX}bob`, grants.join('\n')]]);
  });

  test("a release is relayed to Java's waiters", async () => {
    const call = await without(['publish']);
    const options = { javaKeyOf: () => 'job' };
    await call('ann', [acquire('queue', 'ann:1')], options);
    expect(relayed(await call('ann', [{ key: 'queue', id: 'ann:1', verb: 'release' }], options))).toEqual([
      ['queue', ''],
      ['redisson_lock__channel:{job}', '0'],
    ]);
  });
});
