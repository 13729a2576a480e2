// The verb `inspect`, spoken to the script directly.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startServer } from '../support/server.js';
import { callScript } from './wire.js';

const WHOLE = 1e9;
const lease = 60_000;

let server;

beforeAll(async () => {
  server = await startServer();
});

afterAll(() => server.stop());

const send = async (...operations) => (await callScript(server.admin, 'ann', operations)).replies;
const acquire = (key, number, terms) => ({ key, id: `ann:${number}`, verb: 'acquire', lease, ...terms });
const ids = (entries) => entries.map(({ id }) => id);

async function inspect(key, terms) {
  const [reply] = await send({ key, id: 'ann:0', verb: 'inspect', ...terms });
  return reply.startsWith('ok 0 ') ? JSON.parse(reply.slice('ok 0 '.length)) : reply;
}

test('it lists holders and waiters, and `most` bounds each list', async () => {
  const reader = { weight: 1 };
  await send(...[reader, reader, {}, reader].map((terms, index) => acquire('listed', index + 1, terms)));

  const all = await inspect('listed');
  expect(all).toMatchObject({ kind: 'lock', capacity: WHOLE, used: 2, count: 0 });
  expect(all.holders[0]).toEqual({
    id: 'ann:1',
    card: 'ann 1 host ',
    weight: 1,
    elapsed: expect.any(Number),
    timeLeft: expect.any(Number),
  });
  for (const [terms, holders, waiters] of [
    [{}, ['ann:1', 'ann:2'], ['ann:3', 'ann:4']],
    [{ most: 1 }, ['ann:1'], ['ann:3']],
    [{ most: 0 }, [], []],
    [{ brief: true }, ['ann:1', 'ann:2'], []],
    [{ brief: true, most: 1 }, ['ann:1'], []],
  ]) {
    const state = await inspect('listed', terms);
    expect([state.used, ids(state.holders), ids(state.waiters)]).toEqual([2, holders, waiters]);
  }
});

test('another kind is a clash only if `brief`', async () => {
  const semaphore = { kind: 'semaphore', permits: 3, weight: 2 };
  await send(acquire('permits', 1, semaphore));

  expect(await inspect('permits', { brief: true })).toBe('clash 3 semaphore');
  expect(await inspect('permits')).toMatchObject({ kind: 'semaphore', capacity: 3, used: 2 });
  expect(await inspect('permits', { brief: true, ...semaphore })).toMatchObject({ used: 2 });
});

test('`ofOwner` lists only the hold that the owner has with that weight', async () => {
  await send(acquire('owned', 1, { weight: 1, owner: 'a' }), acquire('owned', 2, { weight: 1, owner: 'b' }));
  const holders = async (terms) => ids((await inspect('owned', { brief: true, ...terms })).holders);

  expect(await holders({ ofOwner: true, owner: 'b', weight: 1 })).toEqual(['ann:2']);
  expect(await holders({ ofOwner: true, owner: 'b' })).toEqual([]);
  expect(await holders({ ofOwner: true, owner: 'c', weight: 1 })).toEqual([]);
  expect(await holders({ owner: 'b', weight: 1 })).toEqual(['ann:1', 'ann:2']);
});

test('a spin lock is shown as a lock', async () => {
  const kind = 'spin';
  const free = { kind: 'lock', capacity: WHOLE, used: 0, count: 0, holders: [], waiters: [] };
  expect(await inspect('spun', { kind })).toEqual(free);
  await server.admin.set('spun', 'baton:ann:1', 'PX', lease);
  await server.admin.set('spun by name', 'a', 'PX', lease);

  const holder = { id: 'ann:1', card: '', elapsed: 0, timeLeft: expect.any(Number) };
  expect(await inspect('spun', { kind })).toEqual({ ...free, used: WHOLE, holders: [holder] });
  expect(ids((await inspect('spun', { kind, most: 0 })).holders)).toEqual([]);
  expect(ids((await inspect('spun by name', { kind, owner: 'b' })).holders)).toEqual(['']);
  expect(ids((await inspect('spun by name', { kind, owner: 'a', ofOwner: true })).holders)).toEqual(['']);
  expect(ids((await inspect('spun by name', { kind, owner: 'b', ofOwner: true })).holders)).toEqual([]);
});
