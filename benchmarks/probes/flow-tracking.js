// What the promise hooks add to an await: while a lock is held, and once the client has switched them off again.
import { setTimeout as sleep } from 'node:timers/promises';
import { gate } from '../../test/support/waiting.js';
import { createClient } from '../load-baton.js';
import { median } from '../statistics.js';
import { HOOKS_OFF_AFTER, waysToHold } from './holding.js';

const AWAITS_PER_SECOND = 2_000_000;

export async function measure(url, { seconds, rounds }) {
  const time = () => timeAwaits(Math.ceil(seconds * AWAITS_PER_SECOND), rounds);
  // V8 never returns to its fastest path once a hook was set, so the states cannot alternate.
  const bare = await time();
  const readings = [{ what: 'an await, before any lock', unit: ' ns', values: bare }];
  const add = (where, times, under) =>
    readings.push({ what: `added ${where}`, unit: ' ns', values: times.map((each) => each - median(bare)), under });

  const lock = createClient(url).getLock('tracked');
  for (const [way, holdDuring] of Object.entries(waysToHold)) {
    const [taken, timed] = [gate(), gate()];
    const holder = holdDuring(lock, async () => {
      taken.open();
      await timed.opened;
      return await time();
    });
    await Promise.race([taken.opened, holder]);
    add(`elsewhere, during ${way}`, await time(), 100);
    timed.open();
    add(`in the holder, during ${way}`, await holder);
    // Otherwise the next figure would include the cost of this way.
    await sleep(HOOKS_OFF_AFTER);
  }

  add('once the client is idle again', await time());
  return readings;
}

/** Nanoseconds per await in each round, after one to warm up. CPU time leaves out what other processes take. */
async function timeAwaits(awaits, rounds) {
  const times = [];
  while (times.length <= rounds) {
    const before = process.cpuUsage();
    for (let count = 0; count < awaits; count++) await nothing();
    const { user, system } = process.cpuUsage(before);
    times.push(((user + system) * 1000) / awaits);
  }
  return times.slice(1);
}

async function nothing() {}
