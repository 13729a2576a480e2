import { afterAll, beforeAll, expect, test } from 'vitest';
import { startServer } from '../support/server.js';
import { ModelLock } from './model.js';
import { CHANNEL_PREFIX, callScript, serverTime } from './wire.js';

const LIVE = ['ann', 'bob', 'cy'];
// It says that it listens, but has no subscription.
const DEAD = 'dee';
const SEEDS = process.env.SEED ? [Number(process.env.SEED)] : Array.from({ length: 12 }, (_, index) => index + 1);

let server;
let subscriber;
let published = [];

beforeAll(async () => {
  server = await startServer();
  subscriber = server.admin.duplicate();
  subscriber.on('message', (_, letter) => published.push(...letter.split('\n')));
  await subscriber.subscribe(...LIVE.map((client) => CHANNEL_PREFIX + client));
});

afterAll(async () => {
  subscriber.disconnect();
  await server.stop();
});

const clientOf = (id) => id.split(':')[0];
const words = (line, count) => line.split(' ').slice(0, count).join(' ');

function randomSource(seed) {
  let state = seed * 2654435761;
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

/** Mostly new requests and releases, and a good share of repeats of whatever was sent before. */
function randomOperation({ below, pick }, client, keys, requests) {
  const own = requests.filter(({ id }) => clientOf(id) === client).slice(-6);
  const roll = own.length === 0 ? 0 : below(20);
  if (roll < 6) {
    const request = { key: pick(keys), id: `${client}:${requests.length}`, verb: 'acquire', lease: 60_000 };
    if (below(2) === 0) request.weight = 1;
    if (below(8) === 0) request.lease = 1;
    requests.push(request);
    return { ...request, last: below(4) === 0 };
  }
  const { key, id, ...request } = pick(roll === 19 ? requests.slice(-20) : own);
  if (roll < 8 && request.lease > 1) return { key, id, ...request, last: below(4) === 0 };
  if (roll < 10) return { key, id, verb: 'renew', lease: 60_000, downgrade: below(2) === 0 };
  return roll < 19 ? { key, id, verb: 'release', bury: below(12) === 0 } : { key, id, verb: 'evict' };
}

test.each(SEEDS)('random operations agree with the model, seed %i', async (seed) => {
  const random = randomSource(seed);
  const keys = [`${seed}:a`, `${seed}:b`];
  const requests = [];
  const outcomes = new Set();
  let told = [];
  const tell = (id, kind) => told.push(`${kind} ${id}`);
  const isDead = (id, caller) => clientOf(id) === DEAD && caller !== DEAD;
  const models = new Map(keys.map((key) => [key, new ModelLock(tell, isDead)]));
  const reaches = (caller) => (message) => !message.includes(` ${DEAD}:`) || caller === DEAD;

  for (let step = 0; step < 150; step++) {
    const caller = random.pick([...LIVE, ...LIVE, DEAD]);
    const operations = Array.from({ length: 1 + random.below(4) }, () =>
      randomOperation(random, caller, keys, requests),
    );
    told = [];
    published = [];
    const expected = operations.map((operation) => models.get(operation.key)[operation.verb](operation, caller));
    const surveys = keys.map((key) => ({ key, id: `${caller}:survey`, verb: 'survey' }));
    const { replies, messages } = await callScript(server.admin, caller, [...operations, ...surveys]);
    await subscriber.ping();

    const context = `step ${step}: ${JSON.stringify(operations)}`;
    expect(
      replies.slice(0, -2).map((reply) => words(reply, 1)),
      context,
    ).toEqual(expected);
    const holders = replies.slice(-2).map((reply) => JSON.parse(reply.slice('ok 0 '.length)).map(({ id }) => id));
    expect(holders, context).toEqual(keys.map((key) => models.get(key).holders.map(({ id }) => id)));
    const news = [...messages, ...published].filter((line) => !line.startsWith('expiring'));
    expect(news.map((line) => words(line, 2)).sort(), context).toEqual(told.filter(reaches(caller)).sort());
    for (const outcome of expected) outcomes.add(outcome);

    if ([...models.values()].some(({ holders }) => holders.some(({ brief }) => brief))) {
      const lapsed = (await serverTime(server.admin)) + 3;
      while ((await serverTime(server.admin)) < lapsed);
      for (const model of models.values()) model.passTime();
    }
  }

  expect([...outcomes]).toEqual(expect.arrayContaining(['granted', 'queued', 'refused', 'ok', 'gone']));
  const releases = requests.map(({ key, id }) => ({ key, id, verb: 'release' }));
  await callScript(server.admin, 'ann', releases);
  for (const [key, { buried }] of models) {
    expect((await server.admin.hkeys(key)).filter((field) => field !== 'baton1:state').sort()).toEqual(
      [...buried].sort(),
    );
  }
});

test('a call that arrives after its time does nothing', async () => {
  const voidAfter = (await serverTime(server.admin)) - 1;
  const acquire = { key: 'late', id: 'ann:1', verb: 'acquire', lease: 60_000 };
  expect((await callScript(server.admin, 'ann', [acquire], { voidAfter })).replies).toEqual(['late']);
  expect(await server.admin.exists('late')).toBe(0);
});

test('a group is granted all or none', async () => {
  const acquire = (client, key) => ({ key, id: `${client}:${key}`, verb: 'acquire', lease: 60_000, last: true });
  await callScript(server.admin, 'bob', [acquire('bob', 'g2')]);
  const all = ['g1', 'g2', 'g3'].map((key) => acquire('ann', key));
  expect((await callScript(server.admin, 'ann', all, { group: true })).replies).toEqual([
    'refused',
    'refused',
    'refused',
  ]);
  expect(await server.admin.exists('g1', 'g3')).toBe(0);
});

test('an error fails one operation and not its neighbours', async () => {
  await server.admin.set('data', 'mine');
  const operations = ['n1', 'data', 'n2'].map((key) => ({ key, id: `ann:${key}`, verb: 'acquire', lease: 60_000 }));
  const { replies } = await callScript(server.admin, 'ann', operations);
  expect(replies).toEqual(['granted', expect.stringMatching(/^error 0 .*WRONGTYPE/), 'granted']);
  expect(await server.admin.get('data')).toBe('mine');
});
