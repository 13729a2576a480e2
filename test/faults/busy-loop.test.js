// Other work takes 200 ms of every turn of the event loop. That strikes the whole process, so these run one at a time.
import { describe, expect } from 'vitest';
import { caughtUp, LONG } from '../support/faults.js';
import { testOn } from '../support/fixtures.js';
import { testOnVirtualClock } from '../support/memory.js';
import { inParallel, stall, watch } from '../support/waiting.js';

const TURN = 200;

describe('on a real server', () => {
  testOn()('10,000 waits end within a few turns of their deadline', async ({ client, other, name }) => {
    await other.getLock(name).lock(LONG);
    const lock = client.getLock(name);
    await caughtUp(lock);
    const answers = watch(inParallel(10_000, () => lock.tryLock(1000)));
    let turns = 0;
    for (; !answers.settled; turns++) {
      stall(TURN);
      await new Promise(setImmediate);
    }
    expect(await answers.done).not.toContain(true);
    // Five turns are the wait itself. With 256 alarms a turn, the rest would take 40.
    expect(turns).toBeLessThan(25);
  });
});

describe('on a virtual clock', () => {
  testOnVirtualClock()('10,000 holds are all renewed in time', async ({ connect, clock, name }) => {
    const client = connect({ watchdogTimeout: 6000 });
    const holds = await inParallel(10_000, (index) => client.getLock(`${name}/${index}`).lock());
    for (let turn = 0; turn < 60; turn++) {
      clock.stall(TURN);
      await clock.sleep(0);
    }
    expect(holds.filter((hold) => hold.isValid())).toHaveLength(10_000);
  });
});
