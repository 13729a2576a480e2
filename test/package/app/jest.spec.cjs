const { Redis } = require('ioredis');
const baton = require('redis-baton');
const contend = require('./contend.cjs');

test('Jest loads the CommonJS build, and it works', async () => {
  expect(require.resolve('redis-baton')).toMatch(/dist\/cjs\/index\.js$/);
  expect(await contend(baton, Redis)).toBe('took turns');
});

test("a connected client works under Jest's fake timers", async () => {
  const clients = [baton.createClient(), baton.createClient()];
  const [lock, rival] = clients.map((client) => client.getLock(`fake timers ${process.pid}`));
  await Promise.all([lock.isLocked(), rival.isLocked()]);
  jest.useFakeTimers();
  const hold = await lock.lock();
  expect(await rival.tryLock(50)).toBe(false);
  const next = rival.withLock(() => 'entered');
  await hold.release();
  expect(await next).toBe('entered');
  await Promise.all(clients.map((client) => client.close()));
  jest.useRealTimers();
});
