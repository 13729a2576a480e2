// A holder is paused for longer than its lease, and then writes. The store refuses it by its fencing token.
// Run it with `REDIS_URL=redis://host:port node main.js`.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { Redis } from 'ioredis';
import { createClient } from 'redis-baton';

const url = process.env.REDIS_URL || 'redis://127.0.0.1:6379';
const prefix = `baton-example:${randomUUID()}:`;
const documentKey = `${prefix}document`;
const store = new Redis(url);

// The store must compare and write in one step. In SQL:
//   UPDATE documents SET text = $text, token = $token WHERE id = $id AND token <= $token
const WRITE_UNLESS_STALE = `
  if tonumber(ARGV[1]) < tonumber(redis.call('HGET', KEYS[1], 'token') or 0) then return 0 end
  redis.call('HSET', KEYS[1], 'token', ARGV[1], 'text', ARGV[2])
  return 1`;

async function write(token, text) {
  const accepted = (await store.eval(WRITE_UNLESS_STALE, 1, documentKey, token, text)) === 1;
  console.log(`"${text}" with token ${token}: ${accepted ? 'accepted' : 'refused'}`);
  return accepted;
}

// Each client stands for a process.
const slow = createClient(url, { prefix });
const next = createClient(url, { prefix });

try {
  const stale = await slow.getFencedLock('document').lock({ lease: 500 });
  assert.ok(await write(stale.token, 'First draft'));

  // The slow holder is paused here, just before its second write. Its lease ends, and the next holder gets in.
  await next.getFencedLock('document').withLock(async ({ token }) => {
    assert.ok(await write(token, 'Final text'));
  });

  // It wakes up and carries on, unaware.
  assert.equal(await write(stale.token, 'Second draft'), false, 'The store took a stale write');
  assert.equal(await store.hget(documentKey, 'text'), 'Final text');
  console.log('All checks passed.');
} finally {
  await Promise.all([slow.close(), next.close()]);
  await store.del(documentKey).finally(() => store.disconnect());
}
