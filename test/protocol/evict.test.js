// The verb `evict`, spoken to the script directly.
import { expect } from 'vitest';
import { testOn } from '../support/fixtures.js';
import { callScript } from './wire.js';

const test = testOn();

test("the id of a request that shares an owner's hold ends the whole hold", async ({ redis, name: key }) => {
  const { admin } = redis.server;
  const acquire = (id) => ({ key, id, verb: 'acquire', lease: 60_000, owner: 'job' });
  await callScript(admin, 'ann', [acquire('ann:1'), acquire('ann:2')]);

  expect(await callScript(admin, 'ann', [{ key, id: 'ann:2', verb: 'evict' }])).toMatchObject({
    replies: ['ok'],
    messages: ['evicted ann:1', 'evicted ann:2'],
  });
  expect(await admin.exists(key)).toBe(0);
});
