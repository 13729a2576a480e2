import { afterAll, beforeAll, expect, test } from 'vitest';
import { startServer } from '../support/server.js';
import { ModelLock } from './model.js';
import { CHANNEL_PREFIX, callScript, kindOf, readSurvey, serverTime } from './wire.js';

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

/** Each key has its own use. One is mostly a semaphore, and now and then taken for something else. */
function randomTerms({ below, pick }, key) {
  const permits = key.endsWith('semaphore') ? pick([3, 3, 3, 3, 3, 5, undefined]) : undefined;
  if (permits) return { ...kindOf(permits), weight: 1 + below(permits) };
  if (below(2) === 0) return { weight: 1 };
  return key.endsWith('fenced') && below(4) > 0 ? { fenced: true } : {};
}

/** Matches the script's tokens with the model's. */
function tokenLedger() {
  const tokens = [];
  return (modelled, actual, context) => {
    if (!modelled) return expect(Number(actual ?? 0), context).toBe(0);
    tokens[modelled] ??= Number(actual);
    expect(tokens[modelled], context).toBe(Number(actual));
    expect(tokens[modelled], context).toBeGreaterThan(Math.max(0, ...tokens.slice(0, modelled).flat()));
    expect(tokens[modelled], context).toBeLessThan(Math.min(2 ** 53, ...tokens.slice(modelled + 1).flat()));
  };
}

/** Mostly new requests and releases, and a good share of repeats of whatever was sent before. */
function randomOperation({ below, pick }, client, keys, requests) {
  const own = requests.filter(({ id }) => clientOf(id) === client).slice(-6);
  const roll = own.length === 0 ? 0 : below(20);
  if (roll < 6) {
    const request = { key: pick(keys), id: `${client}:${requests.length}`, verb: 'acquire', lease: 60_000 };
    Object.assign(request, randomTerms({ below, pick }, request.key));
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
  const keys = ['plain', 'fenced', 'semaphore'].map((use) => `${seed}:${use}`);
  const requests = [];
  const outcomes = new Set();
  let told = [];
  const tell = (id, kind, token) => told.push({ message: `${kind} ${id}`, token });
  const expectToken = tokenLedger();
  const isDead = (id, caller) => clientOf(id) === DEAD && caller !== DEAD;
  const models = new Map(keys.map((key) => [key, new ModelLock(tell, isDead)]));
  const reaches =
    (caller) =>
    ({ message }) =>
      !message.includes(` ${DEAD}:`) || caller === DEAD;

  for (let step = 0; step < 200; step++) {
    const caller = random.pick([...LIVE, ...LIVE, DEAD]);
    const operations = Array.from({ length: 1 + random.below(4) }, () =>
      randomOperation(random, caller, keys, requests),
    );
    told = [];
    published = [];
    const expected = operations.map((operation) => {
      const model = models.get(operation.key);
      return { outcome: model[operation.verb](operation, caller), token: model.tokenOf(operation.id) };
    });
    const surveys = keys.map((key) => ({
      key,
      id: `${caller}:survey`,
      verb: 'survey',
      ...kindOf(models.get(key).permits),
    }));
    const { replies, messages } = await callScript(server.admin, caller, [...operations, ...surveys]);
    await subscriber.ping();

    const context = `step ${step}: ${JSON.stringify(operations)}`;
    expect(
      replies.slice(0, operations.length).map((reply) => words(reply, 1)),
      context,
    ).toEqual(expected.map(({ outcome }) => outcome));
    expect(replies.slice(operations.length).map(readSurvey), context).toMatchObject(
      [...models.values()].map(({ used, holders }) => ({ used, holders: holders.map(({ id }) => ({ id })) })),
    );
    const news = [...messages, ...published].filter((line) => !line.startsWith('expiring'));
    const due = told.filter(reaches(caller));
    expect(news.map((line) => words(line, 2)).sort(), context).toEqual(due.map(({ message }) => message).sort());
    for (const { message, token } of due) {
      const [line] = news.splice(
        news.findIndex((each) => words(each, 2) === message),
        1,
      );
      expectToken(token, line.split(' ')[3], context);
    }
    for (const [index, { outcome, token }] of expected.entries()) {
      if (['granted', 'found', 'ok'].includes(outcome)) expectToken(token, replies[index].split(' ')[1], context);
      outcomes.add(outcome);
    }

    if ([...models.values()].some(({ holders }) => holders.some(({ brief }) => brief))) {
      const lapsed = (await serverTime(server.admin)) + 3;
      while ((await serverTime(server.admin)) < lapsed);
      for (const model of models.values()) model.passTime();
    }
  }

  expect([...outcomes]).toEqual(expect.arrayContaining(['granted', 'queued', 'refused', 'ok', 'gone', 'clash']));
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

test('tokens rise by one while the clock stands still', async () => {
  const turns = [1, 2, 3].flatMap((turn) => [
    { key: 'still', id: `ann:${turn}`, verb: 'acquire', lease: 60_000, fenced: true },
    { key: 'still', id: `ann:${turn}`, verb: 'release' },
  ]);
  const { replies } = await callScript(server.admin, 'ann', turns);
  const first = Number(replies[0].split(' ')[1]);
  expect(replies).toEqual([0, 1, 2].flatMap((step) => [`granted ${first + step}`, 'ok']));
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
