// Reads a lock and changes nothing.

import type { HolderState, Inspect, LockSpec, LockState, RequestState } from '../../core/backend.js';
import type { Answer } from './call.js';
import { clashWith } from './commands.js';
import { type Entry, entriesOf, LAPSE, type MemoryLock, WHOLE } from './lock.js';

export function inspect(lock: MemoryLock, spec: LockSpec, command: Inspect, now: number): Answer {
  const { full, most, ofOwner } = command;
  const clash = full ? undefined : clashWith(lock, spec);
  if (clash) return clash;
  const holders = [...entriesOf(lock.holders)].filter(({ expiry }) => expiry >= now);
  const own = lock.holderFor(spec.owner, spec.weight ?? WHOLE, now);
  const listed = holders.filter((holder) => !ofOwner || holder === own).slice(0, most);
  const waiters = full ? liveWaiters(lock, now).slice(0, most) : [];
  const taken = full || lock.inUse;
  const result: LockState = {
    kind: taken ? lock.kind : spec.kind,
    capacity: taken ? lock.capacity : (spec.permits ?? WHOLE),
    used: holders.reduce((sum, { weight }) => sum + weight, 0),
    count: lock.count,
    holders: listed.map((holder) => describeHolder(holder, now)),
    waiters: waiters.map((waiter) => describe(waiter, now)),
  };
  return { outcome: 'ok', result };
}

function liveWaiters({ queue, conditions }: MemoryLock, now: number): Entry[] {
  const parked = [...conditions].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, list]) => list);
  return [queue, ...parked]
    .flatMap((list) => [...entriesOf(list)])
    .filter(({ client }) => client.seenAt + LAPSE >= now);
}

function describe({ id, client, weight, owner, since, condition }: Entry, now: number): RequestState {
  const part = weight < WHOLE ? weight : undefined;
  return { id, client: client.info, weight: part, owner, elapsed: now - since, condition };
}

function describeHolder(holder: Entry, now: number): HolderState {
  return { ...describe(holder, now), timeLeft: holder.expiry - now, token: holder.token };
}
