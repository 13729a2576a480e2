import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { heapUsed } from '../../test/support/heap.js';
import { now } from '../clock.js';
import { createClient } from '../load-baton.js';

const LOCKS = 100_000;
const AT_ONCE = 1000;
/** The default lease, and the time in which every hold is renewed once. */
const LEASE = 30_000;
const RENEWAL_PERIOD = LEASE / 3;
/** Sampling adds up to this many milliseconds to a stall. It costs CPU time too, so it gets a period of its own. */
const SAMPLE_EVERY = 2;

export async function measure(url) {
  const client = createClient(url);
  await client.getLock('connect').withLock(() => {});

  const heapBefore = heapUsed();
  const holds = [];
  while (holds.length < LOCKS) {
    const batch = Array.from({ length: AT_ONCE }, (_, index) => client.getLock(`held:${holds.length + index}`).lock());
    holds.push(...(await Promise.all(batch)));
  }
  const bytesEach = (heapUsed() - heapBefore) / LOCKS;
  // Lets the collection that was just forced finish its sweeping.
  await sleep(500);

  const [cpuBefore, from] = [process.cpuUsage(), now()];
  await sleep(RENEWAL_PERIOD);
  const { user, system } = process.cpuUsage(cpuBefore);
  const percentOfCore = ((user + system) / 1000 / (now() - from)) * 100;

  const delays = monitorEventLoopDelay({ resolution: SAMPLE_EVERY });
  delays.enable();
  await sleep(RENEWAL_PERIOD);
  delays.disable();

  if (!holds.every((hold) => hold.isValid())) throw new Error('a hold was lost');
  const leaseLeft = await client.getLock(`held:${LOCKS - 1}`).remainTimeToLive();
  if (leaseLeft < LEASE - RENEWAL_PERIOD) throw new Error('the newest hold was not renewed in the time measured');
  return [
    { what: 'heap for each', unit: ' B', values: [bytesEach], under: 1024 },
    { what: 'renewals', unit: ' % of a core', values: [percentOfCore], under: 5 },
    { what: 'longest event-loop stall', unit: ' ms', values: [delays.max / 1e6], under: 20 },
  ];
}
