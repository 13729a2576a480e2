// Different strings are different names, owners, conditions and labels, whatever characters they hold.
import { describe, expect, onTestFinished } from 'vitest';
import { releasedEntry } from './released/build.js';
import { testOn } from './support/fixtures.js';
import { abortOf, until, watch } from './support/waiting.js';

const test = testOn();
const released = await import(await releasedEntry());

/** Pairs that a C string, a format, a pattern or a split on white space would confuse. */
const PAIRS = [
  ['t\0a', 't\0b'],
  ['t', 't\0'],
  ['t\0', 't'],
  ['\0', '\0\0'],
  ['%s', '%d'],
  ['%', '%%'],
  ['.', 'x'],
  ['[a', '(a'],
  ['t a', 't b'],
  ['t\na', 't\nb'],
  ['"', '\\"'],
  ['é😀', 'é😁'],
].map(([one, another]) => ({ title: JSON.stringify([one, another]), one, another }));

const ownersOf = async (client, name) => (await client.inspect(name)).holders.map(({ owner }) => owner);
const untilWaiting = (client, name, count) => until(async () => (await client.inspect(name)).waiters.length === count);

describe.concurrent.each(PAIRS)('$title', ({ one, another }) => {
  test.for(['getLock', 'getFencedLock', 'getSpinLock'])(
    'are two owners of %s',
    async (open, { client, other, name }) => {
      await client[open](name, { owner: one }).lock();

      expect(await other[open](name, { owner: another }).tryLock()).toBe(false);
      await expect(other[open](name, { owner: another }).unlock()).rejects.toMatchObject({ name: 'NotHeldError' });
      await other[open](name, { owner: one }).unlock();
      expect(await other[open](name).isLocked()).toBe(false);
    },
  );

  test('are two owners that read together, and each leaves alone', async ({ client, other, name }) => {
    const reader = (from, owner) => from.getReadWriteLock(name, { owner }).readLock();
    const first = await reader(client, one).lock();
    await reader(client, another).lock();
    expect(await ownersOf(other, name)).toEqual([one, another]);

    await reader(other, one).unlock();
    await abortOf(first.signal);
    expect(await ownersOf(other, name)).toEqual([another]);
    await reader(other, another).unlock();
    expect(await ownersOf(other, name)).toEqual([]);
  });

  test.for([false, true])('are two names, with redisson %s', async (redisson, { connect, name }) => {
    const [client, other] = [connect({ redisson }), connect({ redisson })];
    const hold = await client.getLock(name + one).lock();
    expect(await other.getLock(name + another).tryLock()).toBe(true);

    const waiting = other.getLock(name + one).withLock(() => 'handed over');
    await untilWaiting(client, name + one, 1);
    await hold.release();
    expect(await waiting).toBe('handed over');
    expect(await client.getLock(name + another).isLocked()).toBe(true);
  });

  test("are two names in the keys that keep Java's readers alive", async ({ connect, redis, name }) => {
    const { admin } = redis.server;
    const client = connect({ redisson: true });
    const timeoutKeyOf = async (text) => {
      const [thread] = (await admin.hkeys(name + text)).filter((field) => field !== 'mode');
      return `{${name + text}}:${thread}:rwlock_timeout:1`;
    };
    const read = (text) => client.getReadWriteLock(name + text).readLock();
    const [hold] = [await read(one).lock(), await read(another).lock()];
    const keys = [await timeoutKeyOf(one), await timeoutKeyOf(another)];
    expect(await admin.mget(keys)).toEqual(['1', '1']);

    await hold.release();
    expect(await admin.mget(keys)).toEqual([null, '1']);
  });

  test('are two conditions', async ({ client, other, name }) => {
    const lock = client.getLock(name);
    const awaitCondition = (condition) => lock.withLock(() => lock.newCondition(condition).await());
    const signal = (condition) => lock.withLock(() => lock.newCondition(condition).signalAll());
    const parked = async () => (await other.inspect(name)).waiters.flatMap(({ condition }) => condition ?? []);
    const [first, second] = [watch(awaitCondition(one)), watch(awaitCondition(another))];
    await until(async () => (await parked()).length === 2);

    await signal(another);
    await second.done;
    expect(await parked()).toEqual([one]);
    await signal(one);
    await first.done;
  });

  test('are two labels', async ({ connect, other, name }) => {
    const read = (label) => connect({ label }).getReadWriteLock(name).readLock().lock();
    const labels = async () => (await other.inspect(name)).holders.map(({ label }) => label);
    await read(one);
    expect(await labels()).toEqual([one]);
    await read(another);
    expect(await labels()).toEqual([one, another]);
  });
});

describe('a hold that the released client filed under the part of its owner before a NUL', () => {
  // A fenced lock is never in the one-field form, so the released script writes the owner's field.
  async function holdAsReleased(redis, name) {
    const elder = released.createClient(redis.target);
    onTestFinished(() => elder.close({ grace: 0 }));
    await elder.getFencedLock(name, { owner: 't\0a' }).lock();
    expect(await ownerFields(redis, name)).toEqual(['=1000000000 t']);
  }

  const ownerFields = async (redis, name) =>
    (await redis.server.admin.hkeys(`baton:{${name}}`)).filter((field) => field.startsWith('='));

  test("is nobody else's", async ({ client, redis, name }) => {
    await holdAsReleased(redis, name);
    for (const owner of ['t', 't\0b']) expect(await client.getFencedLock(name, { owner }).tryLock()).toBe(false);
  });

  test('is shared and unlocked by its owner, which leaves no field', async ({ client, redis, name }) => {
    await holdAsReleased(redis, name);
    const lock = client.getFencedLock(name, { owner: 't\0a' });
    expect(await lock.tryLock()).toBe(true);
    await lock.unlock();
    expect(await lock.isLocked()).toBe(false);
    expect(await ownerFields(redis, name)).toEqual([]);
  });
});
