import { LockLostError } from 'redis-baton';
import { expect } from 'vitest';
import { recordEvents } from '../observers.js';
import { sleep, until } from '../waiting.js';

const sortedByName = (events) => events.toSorted((a, b) => a.name.localeCompare(b.name));

export function events(test, type, clientTest) {
  const onePerMember = (name, fields) =>
    type.memberNames(name).map((member) => ({ name: member, mode: type.mode, ...fields }));
  const forEveryMember = (events) => until(() => events.length >= type.memberNames('').length);

  test('emits acquired and released once for the outermost hold', async ({ client, lock, name }) => {
    const [acquired, released, lost] = ['acquired', 'released', 'lost'].map((event) => recordEvents(client, event));
    await lock.lock();
    if (type.majority) await forEveryMember(acquired);
    await lock.lock();
    if (!type.namedOwner) await lock.unlock();
    expect(released).toEqual([]);
    await lock.unlock();
    if (type.majority) await forEveryMember(released);

    expect(sortedByName(acquired)).toEqual(onePerMember(name, { waited: expect.any(Number) }));
    expect(sortedByName(released)).toEqual(onePerMember(name, { held: expect.any(Number) }));
    expect(lost).toEqual([]);
  });

  clientTest('reports how long it waited and held', async ({ client, lock, rival }) => {
    const [acquired, released] = ['acquired', 'released'].map((event) => recordEvents(client, event));
    const hold = await rival.lock();
    const done = lock.withLock(() => sleep(100));
    await lock.isLocked();
    await sleep(100);
    await hold.release();
    await done;
    expect(acquired[0].waited).toBeGreaterThan(80);
    expect(released.at(-1).held).toBeGreaterThan(80);
  });

  clientTest('emits nothing for a refused attempt', async ({ client, connect, lock, name }) => {
    const other = connect();
    const seen = ['acquired', 'released', 'lost', 'error'].map((event) => recordEvents(client, event));
    const theirs = recordEvents(other, 'acquired');
    await type.openRival(other, name).lock();
    await forEveryMember(theirs);
    await lock.tryLock(20);
    expect(seen.flat()).toEqual([]);
  });

  clientTest('emits lost when a lease ends, though nobody watches the hold', async ({ client, lock, name }) => {
    const lost = recordEvents(client, 'lost');
    // On a slow first connection, one member of a group could lapse before the rest are taken.
    await lock.isLocked();
    await lock.lock(300);
    await forEveryMember(lost);
    expect(sortedByName(lost)).toEqual(onePerMember(name, { error: expect.any(LockLostError) }));
  });

  clientTest('is not disturbed by a listener that throws', async ({ client, lock, rival }) => {
    for (const event of ['acquired', 'released', 'error']) {
      client.on(event, () => {
        throw new Error(`faulty ${event} listener`);
      });
    }
    expect(await lock.withLock(() => rival.tryLock())).toBe(false);
    expect(await rival.tryLock()).toBe(true);
  });
}
