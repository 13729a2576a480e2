// The fake timers of node:test replace no `performance`, and advance in one synchronous jump.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createMemoryClient, MemoryStore } from 'redis-baton/testing';

test('waits, leases and renewals follow the fake timers', async ({ mock }) => {
  const store = new MemoryStore();
  const [client, other] = [createMemoryClient({ store }), createMemoryClient({ store })];
  mock.timers.enable();
  const [renewed, fixed] = [
    await other.detached(() => other.getLock('a').lock()),
    await other.detached(() => other.getLock('b').lock(60_000)),
  ];
  const [refused, next] = [client.getLock('a').tryLock(120_000), client.getLock('b').lock()];
  await client.getLock('a').isLocked();

  mock.timers.tick(50_000);
  assert.equal(fixed.isValid(), true);
  mock.timers.tick(70_000);
  assert.deepEqual([await refused, (await next).isValid()], [false, true]);
  assert.deepEqual([renewed.isValid(), fixed.isValid()], [true, false]);
});
