import { expect } from 'vitest';
import { failureOf, until } from '../waiting.js';

export function leftovers(test, type) {
  if (!type.leavesNoKey) return;

  test('leaves no key after a release', async ({ lock, redis, name }) => {
    await lock.lock();
    expect(await redis.keysOf(name)).not.toEqual([]);
    await lock.unlock();
    if (type.majority) await until(async () => (await redis.keysOf(name)).length === 0);
    expect(await redis.keysOf(name)).toEqual([]);
  });

  test('leaves no key after waits that timed out, were aborted or were served', async ({
    lock,
    rival,
    redis,
    name,
  }) => {
    const hold = await rival.lock();
    await lock.tryLock();
    await lock.tryLock(30);
    const controller = new AbortController();
    const aborted = failureOf(lock.lock({ signal: controller.signal }));
    await lock.isLocked();
    controller.abort();
    await aborted;
    const served = lock.withLock(() => {});
    await lock.isLocked();
    await hold.release();
    await served;
    await until(async () => (await redis.keysOf(name)).length === 0);
  });

  test('leaves no key after forceUnlock', async ({ lock, redis, name }) => {
    await lock.lock();
    await lock.forceUnlock();
    await until(async () => (await redis.keysOf(name)).length === 0);
  });

  test('leaves no key when its holder is gone and the lease ends', async ({ client, lock, redis, name }) => {
    await lock.lock(300);
    await client.close({ grace: 0 });
    await until(async () => (await redis.keysOf(name)).length === 0);
  });

  test('creates no key by being asked about', async ({ lock, redis, name }) => {
    await Promise.all([lock.isLocked(), lock.remainTimeToLive(), lock.forceUnlock()]);
    expect(await redis.keysOf(name)).toEqual([]);
  });
}
