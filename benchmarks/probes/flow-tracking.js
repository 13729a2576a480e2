import { createClient } from '../load-baton.js';
import { median } from '../statistics.js';

const AWAITS = 1_000_000;

export async function measure(url, { rounds }) {
  // V8 never returns to its fastest path once a hook was set, so the two cannot alternate.
  const bare = median(await timeAwaits(rounds));
  const client = createClient(url);
  const lock = client.getLock('tracked');
  const hold = await lock.lock();
  if (!lock.isHeld()) throw new Error('flows are not being tracked');
  const elsewhere = await client.detached(() => timeAwaits(rounds));
  const holding = await timeAwaits(rounds);
  await hold.release();

  const added = (times) => times.map((time) => time - bare);
  return [
    { what: 'added to each await', unit: ' ns', values: added(elsewhere), under: 100 },
    { what: 'added in a flow that holds a lock', unit: ' ns', values: added(holding) },
  ];
}

/** Nanoseconds per await in each round, after one to warm up. CPU time leaves out what other processes take. */
async function timeAwaits(rounds) {
  const times = [];
  while (times.length <= rounds) {
    const before = process.cpuUsage();
    for (let count = 0; count < AWAITS; count++) await nothing();
    const { user, system } = process.cpuUsage(before);
    times.push(((user + system) * 1000) / AWAITS);
  }
  return times.slice(1);
}

async function nothing() {}
