// What holds where the runtime has no promise hooks.
import assert from 'node:assert/strict';
import { everywhere } from './everywhere.js';

const REFUSAL = { code: 'NOT_HELD', message: /hold\.release\(\)/ };

export const withoutHooks = {
  ...everywhere,

  async 'unlock is refused once a second attempt has overlapped the hold'({ lock, isLocked }) {
    const hold = await lock.lock();
    assert.equal(await lock.tryLock(), false);
    await assert.rejects(lock.unlock(), REFUSAL);
    assert.equal(await isLocked(), true);
    await hold.release();
  },

  async 'the isHeld guard does not turn that refusal into a silent leak'({ lock, name, isLocked }) {
    const hold = await lock.lock();
    assert.equal(await lock.tryLock(), false);
    const told = [];
    process.on('warning', (warning) => told.push(warning));
    try {
      if (lock.isHeld()) await lock.unlock();
    } catch (error) {
      told.push(error);
    }
    assert.equal(await isLocked(), true);
    assert.match(told.find(({ message }) => message.includes(name))?.message ?? 'silence', REFUSAL.message);
    await hold.release();
  },

  async 'unlock is refused while another task waits on the object'({ lock }) {
    const [first, second] = [lock.lock(), lock.lock()];
    const hold = await first;
    await assert.rejects(lock.unlock(), REFUSAL);
    assert.equal(hold.isValid(), true);
    await hold.release();
    await (await second).release();
  },
};
