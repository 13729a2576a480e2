// A lock that is saved in the last millisecond of its holders' lease.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startServer } from '../support/server.js';
import { callScript, SCRIPT } from './wire.js';

const lease = 60_000;

let server;

beforeAll(async () => {
  server = await startServer();
});

afterAll(() => server.stop());

/**
 * Before Redis 7.2 the clock can tick inside a PEXPIRE of 1 ms, which then deletes the key. That window is under
 * a microsecond wide, so this script forces it: its clock reads `now`, and each TTL reaches Redis 1 ms shorter.
 */
const withTickingClock = (now) => `
  local server = redis
  local redis = {}
  function redis.pcall(name, ...)
    if name == 'TIME' then return { '${Math.floor(now / 1000)}', '${(now % 1000) * 1000}' } end
    return server.pcall(name, ...)
  end
  function redis.call(name, key, ...)
    if name == 'PEXPIRE' then return server.call(name, key, ... - 1) end
    return server.call(name, key, ...)
  end
  ${SCRIPT}`;

test('a key that expires while it is saved is not remade in part', async () => {
  const { admin } = server;
  const key = 'lapsing';
  const reader = (id) => ({ key, id, verb: 'acquire', lease, weight: 1 });
  // The second call gives both readers one expiry.
  await callScript(admin, 'ann', [reader('ann:1'), reader('ann:2')]);
  await callScript(
    admin,
    'ann',
    [reader('ann:1'), reader('ann:2')].map((each) => ({ ...each, lease: 2 * lease })),
  );
  const expiry = await admin.eval("return cmsgpack.unpack(redis.call('HGET', KEYS[1], 'baton1:state')).latest", 1, key);

  const lastMoment = { script: withTickingClock(expiry), voidAfter: expiry };
  const released = await callScript(admin, 'ann', [{ key, id: 'ann:1', verb: 'release' }], lastMoment);

  expect(released.replies).toEqual(['ok']);
  expect(await admin.hkeys(key)).toEqual([]);
  const writer = await callScript(admin, 'bob', [{ key, id: 'bob:1', verb: 'acquire', lease }]);
  expect(writer.replies).toEqual(['granted']);
});
