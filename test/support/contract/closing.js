import { BatonError, ClientClosedError } from 'redis-baton';
import { expect } from 'vitest';
import { abortOf, failureOf, watch } from '../waiting.js';
import { WATCHDOG } from './leases.js';

export function closing(test, type, clientTest) {
  test('close rejects waiters and takes them out of the queue', async ({ client, lock, rival }) => {
    const hold = await rival.lock();
    const failures = Promise.all([lock.lock(), lock.tryLock(20_000)].map(failureOf));
    await lock.isLocked();
    await client.close();

    for (const error of await failures) {
      expect(error).toBeInstanceOf(ClientClosedError);
      expect(error).toBeInstanceOf(BatonError);
      expect(error.code).toBe('CLIENT_CLOSED');
    }
    await hold.release();
    expect(await rival.tryLock()).toBe(true);
  });

  clientTest('close refuses new work and can be repeated', async ({ client, lock }) => {
    await lock.isLocked();
    await Promise.all([client.close(), client.close()]);
    await expect(lock.tryLock()).rejects.toThrow(ClientClosedError);
    await expect(lock.lock()).rejects.toThrow(ClientClosedError);
    await expect(lock.withLock(() => {})).rejects.toThrow(ClientClosedError);
    await expect(lock.isLocked()).rejects.toThrow(ClientClosedError);
    await expect(lock.forceUnlock()).rejects.toThrow(ClientClosedError);
  });

  test('close leaves a hold that outlasts the grace to its lease', async ({ client, lock, rival }) => {
    await lock.lock();
    await client.close({ grace: 30 });
    expect(await rival.tryLock()).toBe(false);
  });

  test('close stops renewing what it leaves', async ({ connect, rival, name }) => {
    const client = connect({ watchdogTimeout: 600 });
    const hold = await type.open(client, name).lock();
    await client.close({ grace: 0 });
    expect(await rival.tryLock(10_000)).toBe(true);
    expect(hold.isValid()).toBe(false);
  });

  test('close lets a release that was not awaited reach Redis', async ({ client, lock, rival }) => {
    const hold = await lock.lock();
    await Promise.all([hold.release(), client.close()]);
    expect(await rival.tryLock()).toBe(true);
  });

  if (type.namedOwner) return;

  test('close signals an open hold and keeps it alive until it is released', async ({ connect, rival, name }) => {
    const client = connect({ watchdogTimeout: WATCHDOG });
    const hold = await type.open(client, name).lock();
    const closed = watch(client.close({ grace: 600_000 }));

    expect(await abortOf(hold.signal)).toBeInstanceOf(ClientClosedError);
    expect(await rival.tryLock((WATCHDOG * 4) / 3)).toBe(false);
    expect(closed.settled).toBe(false);

    await hold.release();
    await closed.done;
    expect(await rival.tryLock()).toBe(true);
  });
}
