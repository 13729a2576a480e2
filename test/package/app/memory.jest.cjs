const { Client, LockLostError } = require('redis-baton');
const { createMemoryClient, MemoryStore } = require('redis-baton/testing');

test.each(['advanceTimersByTime', 'advanceTimersByTimeAsync'])('the memory client follows %s', async (advance) => {
  jest.useFakeTimers();
  const store = new MemoryStore();
  const [client, other] = [createMemoryClient({ store }), createMemoryClient({ store })];
  const [renewed, fixed] = [
    await other.detached(() => other.getLock('a').lock()),
    await other.detached(() => other.getLock('b').lock(60_000)),
  ];
  const [refused, next] = [client.getLock('a').tryLock(120_000), client.getLock('b').lock()];

  await jest[advance](50_000);
  expect(fixed.isValid()).toBe(true);
  await jest[advance](70_000);
  expect([await refused, (await next).isValid(), renewed.isValid()]).toEqual([false, true, true]);
  expect(fixed.signal.reason).toBeInstanceOf(LockLostError);
  expect(client).toBeInstanceOf(Client);
});
