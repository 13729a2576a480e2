import { ClientClosedError, createClient, NotHeldError } from 'redis-baton';
import { describe, expect } from 'vitest';
import { testOn } from './support/fixtures.js';
import { abortOf, failureOf, gate, until } from './support/waiting.js';

describe.concurrent('whose hold an unlock means', () => {
  const test = testOn();

  test('no other flow can unlock the hold of withLock', async ({ client, name }) => {
    const lock = client.getLock(name);
    await lock.withLock(async (hold) => {
      expect(await failureOf(client.detached(() => lock.unlock()))).toBeInstanceOf(NotHeldError);
      expect(hold.isValid()).toBe(true);
    });
  });

  test('an unlock after withLock frees no later holder', async ({ client, name }) => {
    const lock = client.getLock(name);
    await lock.withLock(() => {});
    const { hold } = await client.detached(async () => ({ hold: await lock.lock() }));
    expect(await failureOf(lock.unlock())).toBeInstanceOf(NotHeldError);
    expect(hold.isValid()).toBe(true);
  });

  test('a sibling that was refused does not unlock the enclosing hold', async ({ client, name }) => {
    const lock = client.getLock(name);
    const outer = await lock.lock();
    const refused = gate();
    const job = async () => {
      try {
        if (await lock.tryLock()) await refused.opened;
      } finally {
        await lock.unlock().catch(refused.open);
      }
    };
    await Promise.all([job(), job()]);
    expect(await refused.opened).toBeInstanceOf(NotHeldError);
    expect(outer.isValid()).toBe(true);
  });

  test('inside withLock, unlock gives up what a helper took', async ({ client, name }) => {
    const lock = client.getLock(name);
    await lock.withLock(async (hold) => {
      await Promise.all([lock.lock()]);
      await lock.unlock();
      expect(hold.isValid()).toBe(true);
    });
    expect(await lock.isLocked()).toBe(false);
  });

  test('hold.run inside a deeper hold re-enters', async ({ client, name }) => {
    const lock = client.getLock(name);
    const innermost = () => lock.withLock(() => lock.getHoldCount(), { wait: 0 });
    expect(await lock.withLock((hold) => lock.withLock(() => hold.run(innermost)))).toBe(3);
  });

  test('a sibling that waits for ever is reported', async ({ connect, name }) => {
    const client = connect({ watchdogTimeout: 900 });
    const lock = client.getLock(name);
    const stalled = new Promise((resolve) => client.once('stalled', resolve));
    await lock.lock();
    const failure = failureOf(Promise.all([lock.lock(), lock.lock()]));
    expect(await stalled).toMatchObject({ name });
    await client.close({ grace: 0 });
    expect(await failure).toBeInstanceOf(ClientClosedError);
  });

  test('a lost multi-lock lets its other members lapse', async ({ connect, other, name }) => {
    const hold = await connect({ watchdogTimeout: 900 }).getMultiLock(`${name}a`, `${name}b`).lock();
    await other.getLock(`${name}a`).forceUnlock();
    await abortOf(hold.signal);
    await until(async () => !(await other.getLock(`${name}b`).isLocked()));
  });

  test('a URL in place of the options is not quoted', () => {
    expect(() => createClient(undefined, 'redis://:secret@host')).toThrow(
      /^Options must be an object, not of type String\.$/,
    );
  });
});
