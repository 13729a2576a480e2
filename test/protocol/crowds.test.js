// No call does more than a slice of a crowd's work, and the rest follows at once. Work is counted in Redis commands.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { standalone } from '../support/deployments.js';
import { testOn } from '../support/fixtures.js';
import { startServer } from '../support/server.js';
import { until } from '../support/waiting.js';
import { callScript, REDISSON_SCRIPT, SCRIPT, serverTime } from './wire.js';

const CROWD = 3000;
/** A slice is 256 requests. */
const MOST_COMMANDS = 600;
const lease = 600_000;
const [reader, latch] = [{ weight: 1 }, { kind: 'latch', weight: 1 }];

/** The script with its clock `ahead` by some ms. Its reply ends in a line with the number of commands that it ran. */
const counting = (script, ahead) => `
  local server, commands = redis, 0
  local function counted(send)
    return function(name, ...)
      commands = commands + 1
      local reply = send(name, ...)
      if name == 'TIME' then reply[1] = tostring(reply[1] + ${ahead / 1000}) end
      return reply
    end
  end
  local redis = { call = counted(server.call), pcall = counted(server.pcall) }
  local reply = (function() ${script} end)()
  return reply .. '\\n' .. commands`;

/** Plays the clients of the lock `key`, and notes the work of each call. */
class Scene {
  ahead = 0;
  work = [];
  granted = [];

  constructor(admin, key, redisson) {
    Object.assign(this, { admin, key, redisson });
  }

  async call(client, operations) {
    const { admin, key, redisson } = this;
    const { replies, messages } = await callScript(
      admin,
      client,
      operations.map((operation) => ({ key, id: `${client}:0`, ...operation })),
      {
        script: counting(redisson ? REDISSON_SCRIPT : SCRIPT, this.ahead),
        javaKeyOf: redisson && ((each) => `java:${each}`),
        voidAfter: (await serverTime(admin)) + this.ahead + 1000,
        listening: false,
      },
    );
    this.work.push(Number(messages.pop()));
    const ids = messages.filter((line) => line.startsWith('granted')).map((line) => line.split(' ')[1]);
    this.granted.push(...ids.filter((id) => !id.endsWith(':more')));
    return { replies, more: ids.find((id) => id.endsWith(':more')) };
  }

  /** Sends one command as a client does: again if it is late, and then releasing each grant that is not its own. */
  async send(client, operation) {
    let { replies, more } = await this.call(client, [operation]);
    while (replies[0] === 'late') ({ replies, more } = await this.call(client, [operation]));
    while (more) ({ more } = await this.call(client, [{ id: more, verb: 'release' }]));
    return replies[0];
  }

  /** `client` sends `size` commands. Resolves to their ids. */
  async crowd(client, terms, size = CROWD) {
    const ids = Array.from({ length: size }, (_, index) => `${client}:${index + 1}`);
    for (let at = 0; at < size; at += 250) {
      await this.call(
        client,
        ids.slice(at, at + 250).map((id) => ({ id, verb: 'acquire', lease, ...terms })),
      );
    }
    this.work = [];
    return ids;
  }

  async inspect(terms) {
    return JSON.parse((await this.send('eve', { verb: 'inspect', ...terms })).slice('ok 0 '.length));
  }

  expectSlices(most = MOST_COMMANDS) {
    expect(Math.max(...this.work)).toBeLessThan(most);
  }
}

let server;

beforeAll(async () => {
  server = await startServer();
});

afterAll(() => server.stop());

describe.for(['default', 'Redisson'])('in %s mode', (mode) => {
  const sceneOf = ({ task }) => new Scene(server.admin, task.id, mode === 'Redisson' || undefined);
  const [take, release] = [{ verb: 'acquire', lease }, { verb: 'release' }];

  test('a release reaches the waiter behind dead ones', async (context) => {
    const scene = sceneOf(context);
    await scene.send('ann', take);
    await scene.crowd('dead');
    scene.ahead = 6000;
    await scene.send('ann', { ...take, id: 'ann:1' });
    expect(await scene.send('ann', release)).toBe('ok');
    expect(scene.granted).toEqual(['ann:1']);
    scene.expectSlices();
  });

  test('queued readers all enter, in order, and a last try behind them is not refused', async (context) => {
    const scene = sceneOf(context);
    await scene.send('ann', take);
    const ids = await scene.crowd('ann', reader);
    await scene.call('ann', [release]);
    expect(await scene.send('ann', { ...take, ...reader, last: true })).toBe('granted');
    expect(scene.granted).toEqual(ids);
    scene.expectSlices();
  });

  test('lapsed holders are removed, and live ones stay', async (context) => {
    const scene = sceneOf(context);
    await scene.crowd('dead', { ...reader, lease: 30_000 });
    await scene.crowd('live', reader, 1000);
    scene.ahead = 60_000;
    expect((await scene.inspect({ brief: true, most: 0 })).used).toBe(1000);
    scene.ahead = 2 * lease;
    expect(await scene.send('ann', { ...take, last: true })).toBe('granted');
    scene.expectSlices();
  });

  test('signalAll moves the living, and signal finds one behind the dead', async (context) => {
    const scene = sceneOf(context);
    const park = { verb: 'park', condition: 'ready' };
    await scene.send('ann', take);
    await scene.crowd('dead', park);
    const ids = await scene.crowd('bob', park);
    scene.ahead = 6000;
    await scene.send('bob', { ...take, id: ids[0] });
    const signal = { verb: 'signal', condition: 'ready' };
    expect(await scene.send('ann', { ...signal, id: 'ann:one' })).toBe('ok');
    scene.expectSlices();
    expect((await scene.inspect({ most: 2 })).waiters.map(({ condition }) => condition)).toEqual([undefined, 'ready']);
    expect(await scene.send('ann', { ...signal, id: 'ann:all', all: true })).toBe('ok');
    scene.expectSlices();
    const { waiters } = await scene.inspect();
    expect(waiters.map(({ id, condition }) => condition ?? id)).toEqual(ids);
  });

  test('old ids are forgotten', async (context) => {
    const scene = sceneOf(context);
    await scene.send('ann', take);
    await scene.crowd('bob', { ...release, bury: true });
    scene.ahead = 60_000;
    for (let slice = 0; slice < CROWD / 256; slice++) await scene.send('ann', { verb: 'renew', lease });
    expect(await server.admin.hlen(scene.key)).toBe(3);
    scene.expectSlices();
  });

  test('64 crowded locks in a call share one slice, and an ordinary hand-off beside them is made', async (context) => {
    const scene = sceneOf(context);
    const keys = Array.from({ length: 64 }, (_, index) => `${scene.key}:${index}`);
    for (const key of keys) {
      await scene.send('ann', { ...take, key });
      await (key === keys.at(-1) ? scene.crowd('ann', { key }, 1) : scene.crowd('bob', { ...reader, key }, 200));
    }
    await scene.call(
      'ann',
      keys.map((key) => ({ ...release, key })),
    );
    expect(scene.granted).toEqual(['ann:1']);
    const { replies } = await scene.call(
      'ann',
      keys.map((key) => ({ verb: 'inspect', key })),
    );
    expect(replies.map((reply) => reply.split(' ')[0])).toEqual(['ok', 'ok', ...Array(62).fill('late')]);
    scene.expectSlices(MOST_COMMANDS + 64 * 30);
  });
});

test('a latch is not shut again until all its waiters have passed', async ({ task }) => {
  const scene = new Scene(server.admin, task.id);
  const count = { ...latch, verb: 'count' };
  await scene.send('ann', { ...count, id: 'ann:set', set: 1 });
  const ids = await scene.crowd('ann', latch);
  await scene.call('ann', [{ ...count, id: 'ann:down' }]);
  expect(await scene.send('ann', { ...count, id: 'ann:again', set: 1 })).toBe('ok');
  expect(scene.granted).toEqual(ids);
  scene.expectSlices();
});

test('readers whom Java has forced out are all gone before anything else happens', async ({ task }) => {
  const scene = new Scene(server.admin, task.id, true);
  const ids = await scene.crowd('ann', reader);
  await server.admin.del(`java:${scene.key}`);
  expect(await scene.send('ann', { id: ids.at(-1), verb: 'renew', lease })).toBe('gone');
  expect(await server.admin.exists(scene.key, `java:${scene.key}`)).toBe(0);
  scene.expectSlices();
});

test("readers release in linear time, and Java's hash is left to the shortest lease", async ({ task }) => {
  const scene = new Scene(server.admin, task.id, true);
  const ids = await scene.crowd('ann', reader, 1000);
  await scene.send('bob', { verb: 'acquire', ...reader, lease: 60_000 });
  for (const id of ids) await scene.send('ann', { id, verb: 'release' });
  expect(scene.work.reduce((sum, commands) => sum + commands)).toBeLessThan(30 * ids.length);
  expect(await server.admin.pttl(`java:${scene.key}`)).toBeLessThanOrEqual(60_001);
}, 30_000);

describe('a client', () => {
  const test = testOn(standalone);

  // The readers' client never checks in, so only the one that releases can finish the work.
  test('goes on with the work that its release has left', async ({ client, redis, name }) => {
    const scene = new Scene(redis.server.admin, `baton:{${name}}`);
    const hold = await client.getLock(name).lock();
    await scene.crowd('bob', reader);
    await hold.release();
    await until(async () => (await scene.inspect({ most: 0 })).used === CROWD);
  });
});
