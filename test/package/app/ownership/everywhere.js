// What holds with promise hooks and without them.
import assert from 'node:assert/strict';
import { account, gate, guarded, NativePromise, occupy } from './tasks.js';

export const everywhere = {
  async 'tasks that share an object take turns'({ lock }) {
    const { deposit, assertDeposits } = account();
    const byHold = async () => {
      const hold = await lock.lock();
      await deposit();
      await hold.release();
    };
    await Promise.all([lock.withLock(deposit), byHold(), lock.withLock(deposit), byHold()]);
    assertDeposits(4);
  },

  async 'withLock re-enters through new objects'({ client, name, isLocked }) {
    async function descend(levels) {
      if (levels === 0) return 'bottom';
      return await client.getLock(name).withLock(async () => {
        const result = await descend(levels - 1);
        assert.equal(await isLocked(), true);
        return result;
      });
    }
    // Deeper than the ten frames that a stack trace has by default.
    assert.equal(await descend(12), 'bottom');
  },

  async 'withLock re-enters from far down a chain of calls'({ client, name, isLocked }) {
    async function descend(levels) {
      if (levels > 0) return await descend(levels - 1);
      await isLocked();
      return await client.getLock(name).withLock(() => 'bottom');
    }
    assert.equal(await client.getLock(name).withLock(async () => await descend(30)), 'bottom');
  },

  async 'nested siblings take turns'({ client, name }) {
    const { deposit, assertDeposits } = account();
    const sibling = async () => await client.getLock(name).withLock(deposit);
    await client.getLock(name).withLock(async () => {
      await NativePromise.all([sibling(), sibling(), sibling()]);
    });
    assertDeposits(3);
  },

  async 'withLock re-enters through Promise.race'({ lock }) {
    const nested = async () => await lock.withLock(() => 'inside');
    assert.equal(await lock.withLock(async () => await NativePromise.race([nested(), gate().opened])), 'inside');
  },

  async 'work that withLock does not await waits its turn'({ client, name }) {
    const { deposit, assertDeposits } = account();
    const later = async () => await client.getLock(name).withLock(deposit);
    let background;
    await client.getLock(name).withLock(async () => {
      background = [later(), new Promise((resolve) => setTimeout(() => resolve(later())))];
      await deposit();
    });
    await Promise.all(background);
    assertDeposits(3);
  },

  async "a task is not let in because another task's withLock runs the same code"({ client, name }) {
    const { deposit, assertDeposits } = account();
    const take = async (key, work) => await client.getLock(key).withLock(async () => await work());
    let background;
    await take(name, async () => {
      background = take(`${name}:other`, () => take(name, deposit));
      await deposit();
      await deposit();
    });
    await background;
    assertDeposits(3);
  },

  async 'hold.run lets callbacks re-enter, one at a time'({ client, name, isLocked }) {
    const { deposit, assertDeposits } = account();
    const hold = await client.getLock(name).lock();
    const callback = (resolve, reject) => hold.run(() => client.getLock(name).withLock(deposit).then(resolve, reject));
    await Promise.all([1, 2, 3].map(() => new Promise((...settle) => setTimeout(callback, 0, ...settle))));
    assertDeposits(3);
    assert.equal(await isLocked(), true);
    await hold.release();
  },

  async 'hold.release works from a callback, and a second call frees nobody'({ lock, isLocked }) {
    const hold = await lock.lock();
    await new Promise((resolve) => setTimeout(() => resolve(hold.release())));
    const leave = await occupy((work) => lock.withLock(work));
    await Promise.allSettled([hold.release()]);
    assert.equal(await isLocked(), true);
    await leave();
  },

  async 'unlock works, and isHeld says so, on an object whose attempts never overlap'({ lock, isLocked }) {
    for (let turn = 0; turn < 3; turn++) {
      assert.equal(await lock.tryLock(500, 10_000), true);
      assert.equal(await isLocked(), true);
      assert.equal(lock.isHeld(), true);
      await lock.unlock();
      assert.equal(lock.isHeld(), false);
    }
    await assert.rejects(lock.unlock(), { code: 'NOT_HELD' });
  },

  async 'unlock gives up a re-entry made through an object of its own'({ client, name, isLocked }) {
    await client.getLock(name).withLock(async () => {
      await guarded(client.getLock(name), isLocked);
      assert.equal(await isLocked(), true);
    });
    const hold = await client.getLock(name).lock();
    await hold.run(() => guarded(client.getLock(name), isLocked));
    assert.equal(await isLocked(), true);
    await hold.release();
  },

  async 'tasks with an object each take turns by lock and unlock'({ client, name }) {
    const { deposit, assertDeposits } = account();
    await Promise.all([1, 2, 3].map(() => guarded(client.getLock(name), deposit)));
    assertDeposits(3);
  },

  async "a stranger's unlock after a false tryLock does not free withLock's hold"({ lock, isLocked }) {
    const start = gate();
    const stranger = (async () => {
      await start.opened;
      assert.equal(await lock.tryLock(), false);
      await assert.rejects(lock.unlock(), { code: 'NOT_HELD' });
    })();
    const leave = await occupy((work) => lock.withLock(work));
    start.open();
    await stranger;
    assert.equal(await isLocked(), true);
    await leave();
  },
};
