// Holds whose state in the client is more than their one record in Redis shows.
import { ClientClosedError, TimeUnit } from 'redis-baton';
import { describe, expect } from 'vitest';
import { LONG } from './support/faults.js';
import { testOn } from './support/fixtures.js';
import { canTake } from './support/observers.js';
import { failureOf, gate, until } from './support/waiting.js';

const test = testOn();

const withConditions = {
  'plain lock': (client, name) => client.getLock(name),
  'fair lock': (client, name) => client.getFairLock(name),
  'fenced lock': (client, name) => client.getFencedLock(name),
  'write lock': (client, name) => client.getReadWriteLock(name).writeLock(),
};

const styles = {
  withLock: (lock, work) => lock.withLock(work),
  'lock and unlock': async (lock, work) => {
    const hold = await lock.lock();
    const result = await work(hold);
    await lock.unlock();
    return result;
  },
};

// At once, because a client passes a lock among its tasks only in the first few ms after the grant.
describe.concurrent.each(Object.entries(withConditions))('a task awaits a condition of a %s at once', (_, open) => {
  for (const [style, under] of Object.entries(styles)) {
    /** Starts that task and a second one of its client, and resolves once the second is inside. */
    async function startBoth(lock, second) {
      await lock.isLocked();
      const holds = [];
      const sleeper = under(lock, (hold) => {
        holds.push(hold);
        return lock.newCondition().await();
      });
      const inside = gate();
      const visitor = under(lock, async (hold) => {
        holds.push(hold);
        await second(await inside.opened);
      });
      await until(() => holds.length === 2);
      return { sleeper, visitor, goOn: inside.open, validity: () => holds.map((hold) => hold.isValid()) };
    }

    test(`and only the next task has a valid hold: ${style}`, async ({ client, other, name }) => {
      const lock = open(client, name);
      const { sleeper, visitor, goOn, validity } = await startBoth(lock, () => lock.newCondition().signal());
      expect([...validity(), await canTake(open(other, name))]).toEqual([false, true, false]);
      expect((await other.inspect(name)).holders).toHaveLength(1);
      goOn();
      expect(await Promise.all([sleeper, visitor])).toEqual([true, undefined]);
      // With this grace, a hold that was still counted would keep it from ending.
      await client.close({ grace: LONG });
      expect(await canTake(open(other, name))).toBe(true);
    });

    test(`and close ends when the next task does: ${style}`, async ({ client, other, name }) => {
      const { sleeper, visitor, goOn, validity } = await startBoth(open(client, name), () => {});
      const closed = client.close({ grace: LONG });
      expect(await failureOf(sleeper)).toBeInstanceOf(ClientClosedError);
      expect(validity()).toEqual([false, true]);
      goOn();
      await Promise.all([visitor, closed]);
      expect(await canTake(open(other, name))).toBe(true);
    });
  }
});

describe.concurrent.each([
  ['a task', {}],
  ['a fenced task', { fenced: true }],
  ['a named owner', { owner: 'job-7' }],
])('the read side, while %s writes and reads,', (_, options) => {
  const stateOf = async (side) => [await side.isLocked(), await side.remainTimeToLive()];
  const HELD = [true, expect.toSatisfy((left) => left > LONG - 60_000 && left <= LONG)];
  const FREE = [false, -2];

  test('is locked and has its time left, until the read ends', async ({ client, name }) => {
    const pair = client.getReadWriteLock(name, options);
    const asked = client.getReadWriteLock(name).readLock();
    await pair.writeLock().lock(LONG);
    expect(await stateOf(pair.readLock())).toEqual(FREE);
    await pair.readLock().lock(LONG);
    for (const side of [pair.readLock(), pair.writeLock()]) expect(await stateOf(side)).toEqual(HELD);
    expect(await client.detached(() => stateOf(asked))).toEqual(HELD);
    await pair.readLock().unlock();
    expect([await stateOf(pair.readLock()), await stateOf(pair.writeLock())]).toEqual([FREE, HELD]);
  });

  test('stays so for everyone when the write ends', async ({ client, other, name }) => {
    const pair = client.getReadWriteLock(name, options);
    await pair.writeLock().lock(LONG);
    await pair.readLock().lock(LONG);
    await pair.writeLock().unlock();
    for (const each of [pair, other.getReadWriteLock(name)]) {
      expect([await stateOf(each.readLock()), await stateOf(each.writeLock())]).toEqual([HELD, FREE]);
    }
  });
});

describe.concurrent('extend takes a unit', () => {
  const expectLeft = async (client, name, lease) => {
    const [{ timeLeft }] = (await client.inspect(name)).holders;
    expect(timeLeft).toSatisfy((left) => left > lease - 5000 && left <= lease);
  };

  test('on a hold of permits', async ({ client, name }) => {
    const hold = await client.getSemaphore(name, 2).acquire({ lease: 10_000 });
    await hold.extend(30, TimeUnit.SECONDS);
    await expectLeft(client, name, 30_000);
  });

  test('on a re-entry', async ({ client, name }) => {
    const lock = client.getLock(name);
    await lock.lock(10_000);
    await (await lock.lock(10_000)).extend(30, TimeUnit.SECONDS);
    await expectLeft(client, name, 30_000);
  });

  test("on a named owner's lock that was taken elsewhere", async ({ client, other, name }) => {
    await client.getLock(name, { owner: 'job-7' }).lock(10_000);
    await other.getLock(name, { owner: 'job-7' }).extend(30, TimeUnit.SECONDS);
    await expectLeft(client, name, 30_000);
  });
});
