import { Redis } from 'ioredis';
import { ClientClosedError, createClient, LockLostError } from 'redis-baton';
import { expect, vi } from 'vitest';
import { testOn } from './support/fixtures.js';
import { abortOf, stall, until } from './support/waiting.js';

const test = testOn();

const keysWhileHeld = (client, redis, name) => client.getLock(name).withLock(() => redis.keysOf(name));

test('connects by ioredis options', async ({ redis, name }) => {
  await using client = createClient({ host: '127.0.0.1', port: redis.server.port });
  expect(await keysWhileHeld(client, redis, name)).toEqual([`baton:{${name}}`]);
});

test('connects to REDIS_URL without a target', async ({ redis, name, onTestFinished }) => {
  vi.stubEnv('REDIS_URL', redis.server.url);
  onTestFinished(() => vi.unstubAllEnvs());
  await using client = createClient();
  expect(await keysWhileHeld(client, redis, name)).toEqual([`baton:{${name}}`]);
});

test("copies the settings of the application's Redis and leaves it usable", async ({ redis, name, onTestFinished }) => {
  const own = new Redis(redis.server.url, { keyPrefix: 'app:' });
  onTestFinished(() => own.disconnect());
  const client = createClient(own, { prefix: 'locks:' });
  const lock = client.getFairLock(name);

  const keys = await Promise.all([1, 2].map(() => lock.withLock(() => redis.keysOf(name))));
  expect(keys.flat()).toEqual([`app:locks:{${name}}`, `app:locks:{${name}}`]);
  await client.close();
  expect(await own.set('greeting', 'hello')).toBe('OK');
});

test('keeps the locks of different prefixes apart', async ({ client, connect, name }) => {
  await client.getLock(name).lock();
  expect(await connect({ prefix: 'elsewhere:' }).getLock(name).tryLock()).toBe(true);
});

test('is closed by await using, and leaves no connection or channel', async ({ redis, name }) => {
  const { admin } = redis.server;
  const onlyAdminIsConnected = async () => (await admin.info('clients')).includes('connected_clients:1\r');
  let lock;
  {
    await using client = createClient(redis.target);
    lock = client.getFairLock(name);
    await Promise.all([1, 2].map(() => lock.withLock(() => {})));
    expect(await onlyAdminIsConnected()).toBe(false);
  }
  await expect(lock.tryLock()).rejects.toThrow(ClientClosedError);
  await until(onlyAdminIsConnected);
  expect(await admin.pubsub('CHANNELS')).toEqual([]);
});

test('carries on after Redis forgets its scripts', async ({ client, redis, name }) => {
  const lock = client.getLock(name);
  await lock.lock();
  await redis.server.admin.script('FLUSH');
  await lock.unlock();
  expect(await redis.keysOf(name)).toEqual([]);
});

test('finds out by renewal that Redis has lost a hold, and does not retake it', async ({ connect, redis, name }) => {
  const lock = connect({ watchdogTimeout: 900 }).getLock(name);
  const hold = await lock.lock();
  await redis.server.admin.del(await redis.keysOf(name));
  expect(await abortOf(hold.signal)).toBeInstanceOf(LockLostError);
  expect(await lock.isLocked()).toBe(false);
});

test('finds out at unlock that Redis has lost a hold', async ({ client, redis, name }) => {
  const lock = client.getLock(name);
  await lock.lock();
  await redis.server.admin.del(await redis.keysOf(name));
  await expect(lock.unlock()).rejects.toThrow(LockLostError);
});

test('knows that a hold has lapsed straight after a stall, before any timer has run', async ({ connect, name }) => {
  const lock = connect({ watchdogTimeout: 500 }).getLock(name);
  const hold = await lock.lock();
  expect(hold.isValid()).toBe(true);
  stall(500);
  expect([hold.isValid(), lock.isHeld(), lock.getHoldCount()]).toEqual([false, false, 0]);
  await expect(lock.unlock()).rejects.toThrow(LockLostError);
});

test('never hands over a grant that was spent during a stall', async ({ client, other, name }) => {
  const hold = await other.getLock(name).lock();
  const lock = client.getLock(name);
  const waiter = lock.lock(500);
  await lock.isLocked();
  const released = hold.release();
  setImmediate(stall, 600);
  await released;
  const granted = await waiter;
  expect([granted.isValid(), await lock.isLocked()]).toEqual([true, true]);
});
