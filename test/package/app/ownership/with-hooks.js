// What holds where the runtime has promise hooks.
import assert from 'node:assert/strict';
import { everywhere } from './everywhere.js';
import { account, guarded, NativePromise, occupy } from './tasks.js';

/** While another task holds the lock, one that never gets it calls `unlock()` on the same object. */
function strangerUnlocks(failToTake) {
  return async ({ lock, isLocked }) => {
    async function stranger() {
      try {
        await failToTake(lock);
      } finally {
        await lock.unlock();
      }
    }
    const leave = await occupy((work) => guarded(lock, work));
    await assert.rejects(stranger(), { code: 'NOT_HELD' });
    assert.equal(await isLocked(), true);
    await leave();
  };
}

export const withHooks = {
  ...everywhere,

  async 'lock() re-enters through new objects'({ client, name, isLocked }) {
    async function descend(levels) {
      if (levels === 0) return client.getLock(name).getHoldCount();
      return await guarded(client.getLock(name), async () => {
        const holds = await descend(levels - 1);
        assert.equal(await isLocked(), true);
        return holds;
      });
    }
    assert.equal(await descend(12), 12);
  },

  async 'lock() and withLock nest in each other, through promises that are returned'({ client, name }) {
    const lock = () => client.getLock(name);
    const count = () => lock().withLock(() => lock().getHoldCount());
    assert.equal(await lock().withLock(() => guarded(lock(), async () => count().then((holds) => holds))), 3);
  },

  async 'a nested call may be started now and awaited later'({ lock, isLocked }) {
    const result = await lock.withLock(async () => {
      const nested = lock.withLock(() => 'inside');
      await isLocked();
      return await nested;
    });
    assert.equal(result, 'inside');
  },

  async 'siblings under lock() take turns'({ client, name }) {
    const { deposit, assertDeposits } = account();
    const sibling = () => guarded(client.getLock(name), deposit);
    await guarded(client.getLock(name), () => NativePromise.all([sibling(), sibling(), sibling()]));
    assertDeposits(3);
  },

  async 'helpers take and release, behind the isHeld guard'({ client, name }) {
    const { deposit, assertDeposits } = account();
    async function acquire() {
      await client.getLock(name).lock();
    }
    async function release() {
      if (client.getLock(name).isHeld()) await client.getLock(name).unlock();
    }
    async function task() {
      try {
        await acquire();
        await client.getLock(name).withLock(deposit);
      } finally {
        await release();
      }
    }
    await Promise.all([task(), task(), task()]);
    assertDeposits(3);
  },

  async 'a helper that leaves its hold to a callback keeps its own next call out'({ lock }) {
    let hold;
    async function startUnlessRunning() {
      if (!(await lock.tryLock())) return false;
      hold = lock.currentHold();
      return true;
    }
    assert.deepEqual([await startUnlessRunning(), await startUnlessRunning()], [true, false]);
    await hold.release();
  },

  async 'tasks that share an object each unlock their own hold'({ lock }) {
    const { deposit, assertDeposits } = account();
    await Promise.all([1, 2, 3].map(() => guarded(lock, deposit)));
    assertDeposits(3);
  },

  async 'work that the caller of lock() does not await waits its turn'({ lock }) {
    const { deposit, assertDeposits } = account();
    let background;
    await guarded(lock, async () => {
      background = [guarded(lock, deposit), lock.withLock(deposit)];
      await deposit();
    });
    await Promise.all(background);
    assertDeposits(3);
  },

  'finally { unlock() } frees nobody after a false tryLock': strangerUnlocks((lock) => lock.tryLock()),
  'finally { unlock() } frees nobody after a timeout': strangerUnlocks((lock) => lock.lock({ wait: 10 })),
  'finally { unlock() } frees nobody after an error before lock()': strangerUnlocks(() => JSON.parse('{')),
};
