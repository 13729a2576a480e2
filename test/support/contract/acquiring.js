import { BatonError, NotHeldError } from 'redis-baton';
import { expect } from 'vitest';
import { canTake, criticalSection } from '../observers.js';
import { failureOf, inParallel } from '../waiting.js';

export function acquiring(test, type, clientTest) {
  test('excludes a rival until it is unlocked, time after time', async ({ lock, rival }) => {
    for (let round = 0; round < 2; round++) {
      expect(await lock.tryLock()).toBe(true);
      expect(await rival.tryLock()).toBe(false);
      await lock.unlock();
      expect(await canTake(rival)).toBe(true);
    }
  });

  test('is refused while a rival holds it', async ({ lock, rival }) => {
    await rival.lock();
    expect(await lock.tryLock()).toBe(false);
    expect(await lock.tryLock({})).toBe(false);
    expect(await lock.tryLock(-5)).toBe(false);
    expect(lock.isHeld()).toBe(false);
  });

  test('leaves other names free', async ({ lock, other, name }) => {
    await lock.lock();
    expect(await canTake(type.openRival(other, `${name}-next`))).toBe(true);
  });

  test('is locked for everyone and held only by its holder', async ({ lock, other, name }) => {
    const onlooker = type.open(other, name);
    expect([lock.isHeld(), await lock.isLocked()]).toEqual([false, false]);
    expect(lock.currentHold()).toBeFalsy();

    const hold = await lock.lock();
    expect([lock.isHeld(), await lock.isLocked(), hold.isValid()]).toEqual([true, true, true]);
    expect(lock.currentHold()).toBe(hold);
    expect([onlooker.isHeld(), onlooker.getHoldCount(), await onlooker.isLocked()]).toEqual([false, 0, true]);

    await lock.unlock();
    expect([lock.isHeld(), await onlooker.isLocked(), hold.isValid()]).toEqual([false, false, false]);
    expect(lock.currentHold()).toBeFalsy();
  });

  test('rejects an unlock when nobody holds it', async ({ lock, name }) => {
    const error = await failureOf(lock.unlock());
    expect(error).toBeInstanceOf(NotHeldError);
    expect(error).toBeInstanceOf(BatonError);
    expect(error).toMatchObject({ name: 'NotHeldError', code: 'NOT_HELD', lockName: expect.stringContaining(name) });
  });

  clientTest('rejects an unlock too many', async ({ lock }) => {
    await lock.lock();
    await lock.unlock();
    await expect(lock.unlock()).rejects.toThrow(NotHeldError);
  });

  test("rejects another client's unlock and stays held", async ({ lock, rival, other, name }) => {
    const hold = await lock.lock();
    await expect(type.open(other, name).unlock()).rejects.toThrow(NotHeldError);
    expect(hold.isValid()).toBe(true);
    expect(await rival.tryLock()).toBe(false);
  });

  clientTest('ignores a repeated release, even once the lock is held again', async ({ lock, rival }) => {
    const first = await lock.lock();
    await Promise.all([first.release(), first.release()]);
    const second = await lock.lock();
    await first.release();
    expect(second.isValid()).toBe(true);
    expect(await rival.tryLock()).toBe(false);
  });

  if (!type.exclusive) return;

  test('lets one task in at a time, within and across clients', async ({ connect, name }) => {
    const section = criticalSection();
    await inParallel(3, () => {
      const client = connect();
      const shared = type.open(client, name);
      return inParallel(5, async () => {
        // Tasks that shared a named owner would all be the holder.
        const lock = type.namedOwner ? type.open(client, name) : shared;
        for (let round = 0; round < 4; round++) {
          await lock.lock();
          await section.pass();
          await lock.unlock();
        }
      });
    });
    expect(section).toMatchObject({ passes: 60, mostInside: 1 });
  });

  test('has exactly one winner among simultaneous attempts', async ({ client, other, name }) => {
    const attempt = (index) => type.open(index % 2 ? client : other, name).tryLock(0, 10_000);
    expect((await inParallel(10, attempt)).filter(Boolean)).toHaveLength(1);
  });
}
