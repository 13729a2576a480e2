// Reads a lock and changes nothing.

import type { HolderState, Inspect, LockSpec, LockState, RequestState } from '../../core/backend.js';
import type { List } from '../../support/list.js';
import type { Answer, CallContext } from './call.js';
import { clashWith } from './commands.js';
import { type Entry, entriesOf, WHOLE } from './entry.js';
import { LAPSE, type MemoryLock } from './lock.js';

/** The list of waiters ends once this many that have lapsed are passed over. */
const MOST_LAPSED = 10_000;

/** Undefined if the holders have to be swept first. */
export function inspect(lock: MemoryLock, spec: LockSpec, command: Inspect, call: CallContext): Answer | undefined {
  const { full, most = Number.POSITIVE_INFINITY, ofOwner } = command;
  const { now, budget } = call;
  const clash = full ? undefined : clashWith(lock, spec);
  if (clash) return clash;
  if (budget.isSpent && most !== 0 && !ofOwner) return 'late';
  const used = weightOfLiveHolders(lock, call);
  if (used === undefined) return undefined;
  const own = lock.holderFor(spec.owner, spec.weight ?? WHOLE);
  const listed = ofOwner
    ? (own && own.expiry >= now ? [own] : []).slice(0, most)
    : firstLive([lock.holders], most, Number.POSITIVE_INFINITY, call, ({ expiry }) => expiry);
  const waiters = full
    ? firstLive(listsOfWaiters(lock), most, MOST_LAPSED, call, ({ client }) => client.seenAt + LAPSE)
    : [];
  const taken = full || lock.inUse;
  const result: LockState = {
    kind: taken ? lock.kind : spec.kind,
    capacity: taken ? lock.capacity : (spec.permits ?? WHOLE),
    used,
    count: lock.count,
    holders: listed.map((holder) => describeHolder(holder, now)),
    waiters: waiters.map((waiter) => describe(waiter, now)),
  };
  return { outcome: 'ok', result };
}

function weightOfLiveHolders(lock: MemoryLock, { now, budget }: CallContext): number | undefined {
  if (!lock.needsSweep(now)) return lock.capacity - lock.free;
  if (lock.isSweeping) return undefined;
  let [used, step] = [0, 0];
  for (const { expiry, weight } of entriesOf(lock.holders)) {
    if (!budget.allows(++step)) return undefined;
    if (expiry >= now) used += weight;
  }
  return used;
}

function listsOfWaiters({ queue, conditions }: MemoryLock): List<Entry>[] {
  return [queue, ...[...conditions].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, list]) => list)];
}

function firstLive(
  lists: List<Entry>[],
  most: number,
  mostLapsed: number,
  { now, budget }: CallContext,
  expiryOf: (entry: Entry) => number,
): Entry[] {
  const live: Entry[] = [];
  let lapsed = 0;
  for (const list of lists) {
    for (const entry of entriesOf(list)) {
      if (live.length >= most || lapsed === mostLapsed) return live;
      budget.spend();
      if (expiryOf(entry) >= now) live.push(entry);
      else lapsed++;
    }
  }
  return live;
}

function describe({ id, client, weight, owner, since, condition }: Entry, now: number): RequestState {
  const part = weight < WHOLE ? weight : undefined;
  return { id, client: client.info, weight: part, owner, elapsed: now - since, condition };
}

function describeHolder(holder: Entry, now: number): HolderState {
  return { ...describe(holder, now), timeLeft: holder.expiry - now, token: holder.token };
}
