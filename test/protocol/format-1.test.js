// Locks as a format 1 client leaves them, written without the product. Every later release must pass this unchanged.
import { expect } from 'vitest';
import { testOn } from '../support/fixtures.js';
import { serverTime } from './wire.js';

const test = testOn();

const CARD = 'elder 42 old-host old label';
const ELDER = { pid: 42, host: 'old-host', label: 'old label' };
const STORE = `
  for field, record in pairs(cjson.decode(ARGV[1])) do redis.call('HSET', KEYS[1], field, cmsgpack.pack(record)) end
  redis.call('PEXPIRE', KEYS[1], 60000)`;

test('a sole holder is honoured', async ({ client, redis, name }) => {
  const { admin } = redis.server;
  const key = `baton:{${name}}`;
  const [seconds, micros] = await admin.time();
  await admin.hset(key, 'baton1=elder:1.0', `${seconds} ${micros} {"verb":"acquire","weight":1}\n${CARD}`);
  await admin.pexpire(key, 60_000);

  expect(await client.getLock(name).tryLock()).toBe(false);
  expect(await client.getReadWriteLock(name).readLock().tryLock()).toBe(true);
  expect((await client.inspect(name)).holders).toMatchObject([{ ...ELDER, mode: 'read' }, { pid: process.pid }]);
});

test('a holder, its token and its queue are honoured', async ({ client, redis, name }) => {
  const { admin } = redis.server;
  const now = await serverTime(admin);
  const [whole, expiry, token] = [1e9, now + 60_000, 7];
  const lists = { holders: ['elder:1.0', 'elder:1.0'], queue: ['elder:2.1', 'elder:2.1'] };
  const records = {
    'baton1:state': { capacity: whole, used: whole, earliest: expiry, latest: expiry, token, lists },
    'elder:1.0': { list: 'holders', weight: whole, since: now, expiry, fenced: true, token },
    'elder:2.1': { list: 'queue', weight: 1, since: now, lease: 30_000 },
    '@elder': { card: CARD, seen: now, listening: false, requests: 2 },
  };
  await admin.eval(STORE, 1, `baton:{${name}}`, JSON.stringify(records));

  expect(await client.inspect(name)).toMatchObject({
    holders: [{ ...ELDER, mode: 'exclusive', token }],
    waiters: [{ ...ELDER, mode: 'read' }],
  });
  expect(await client.getLock(name).forceUnlock()).toBe(true);
  expect(await client.inspect(name)).toMatchObject({ holders: [{ ...ELDER, mode: 'read' }], waiters: [] });
});
