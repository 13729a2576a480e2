// What a flow does while it holds a lock.
import { equal } from 'node:assert/strict';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { clock } from './history.js';
import { LEASE } from './settings.js';

const PROBE_PERIOD = 10;
const OUTAGE_CODES = ['CONNECTION', 'REPLICATION', 'LOCK_LOST'];

export const isOutage = (error) => OUTAGE_CODES.includes(error.code);

/** Only a server that is short of memory may end a wait without limit. */
export const isRefusal = (error) =>
  error.code === 'CONNECTION' && !error.transient && /noeviction|OOM/.test(error.message);

export function allowOutage(error) {
  if (!isOutage(error)) throw error;
}

/** For calls that only the holder may make. */
export const allowLossOf = (hold) => (error) => {
  if (error.code !== 'NOT_HELD' || hold.isValid()) allowOutage(error);
};

export function chooseDuration({ lease }, random) {
  // Some outstay a short lease, and a few need renewing.
  if (lease <= 100 && random.chance(0.01)) return lease + PROBE_PERIOD;
  if (random.chance(0.001)) return 1.2 * LEASE;
  return random.chance(0.05) ? random.between(1, 5) : 0;
}

export async function work(hold, witness, duration) {
  const end = clock() + duration;
  do await (duration ? sleep(Math.min(duration, PROBE_PERIOD)) : nextTurn());
  while (witness.see(hold) && clock() < end);
}

/** Takes `lock` inside `outer`. Once that has lapsed the call is a rival's, and its hold is not the same grant. */
export async function takeInside(outer, lock, lease) {
  const inner = await outer
    .run(() => lock.lock({ wait: 0, lease }))
    .catch((error) => {
      if (error.code !== 'LOCK_TIMEOUT' || outer.isValid()) allowOutage(error);
    });
  if (outer.isValid()) return inner;
  await inner?.release().catch(allowOutage);
}

export async function reenter({ lock }, outer, witness, random) {
  const inner = await takeInside(outer, lock, random.chance(0.3) ? random.between(20, LEASE) : undefined);
  if (!inner) return;
  await work(inner, witness, 0);
  await inner.release().catch(allowOutage);
  equal(inner.token, outer.token, 're-entry changed the token');
}

export async function downgrade({ reader }, writing, witness, random) {
  const reading = await takeInside(writing, reader);
  if (!reading) return;
  // The slices have no gap, so a writer that slipped in between the two sides would be seen.
  witness.weight = 1;
  await writing.release().catch(allowOutage);
  await work(reading, witness, chooseDuration({}, random));
  await reading.release().catch(allowOutage);
}
