import { afterAll, beforeAll, expect, test } from 'vitest';
import { startServer } from '../support/server.js';
import { callScript, serverTime } from './wire.js';

let server;

beforeAll(async () => {
  server = await startServer();
});

afterAll(() => server.stop());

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
