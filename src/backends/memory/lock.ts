// The state of one lock, semaphore or latch.

import type { LockSpec } from '../../core/backend.js';
import { List } from '../../support/list.js';
import type { Answer, CallContext } from './call.js';
import { type Entry, type Presence, WHOLE } from './entry.js';

/** A waiting client checks in every second. After this much silence its waiters lapse. */
export const LAPSE = 5000;
/** How long the last token is kept once the clock has passed it. */
const TOKEN_MEMORY = 3_600_000;
/** How many holders are visited per millisecond, at most, when very many lapse one after another. */
const SWEEP_RATE = 20;

export class MemoryLock {
  kind: LockSpec['kind'] = 'lock';
  permits: number | undefined;
  /** What a latch still has to be counted down. */
  count = 0;
  readonly holders = new List<Entry>();
  readonly queue = new List<Entry>();
  /** No list here is empty. */
  readonly conditions = new Map<string, List<Entry>>();
  /** Ids that must not run again, oldest first, with the answer for a repeat. */
  readonly remembered = new Map<string, { readonly answer: Answer; readonly expiry: number }>();
  /** A sharer's id leads to the holder. */
  readonly #entries = new Map<string, Entry>();
  readonly #owners = new Map<string, Entry>();
  readonly #clients = new Map<string, Presence>();
  #used = 0;
  // These two bound the holders' expiries, so that no command has to visit them all.
  #earliest: number | undefined;
  #latest = 0;
  /** A search for lapsed holders that its call could not finish, with what it has found so far. */
  #sweep: { next: Entry | undefined; earliest: number; left: number } | undefined;
  #rememberUntil = 0;
  #lastToken = 0;

  constructor(readonly name: string) {}

  /** A latch has none while its count is set. */
  get capacity(): number {
    return this.count > 0 ? 0 : (this.permits ?? WHOLE);
  }

  /** The capacity that the holders leave. */
  get free(): number {
    return this.capacity - this.#used;
  }

  get inUse(): boolean {
    return this.#entries.size > 0 || this.count > 0;
  }

  get isSweeping(): boolean {
    return this.#sweep !== undefined;
  }

  /** No holder lapses before this time. */
  get earliestExpiry(): number | undefined {
    return this.#earliest;
  }

  /** The last time at which anything here matters, unless a command comes first. */
  neededUntil(now: number): number {
    if (this.count > 0) return Number.POSITIVE_INFINITY;
    return Math.max(
      this.#lastToken > 0 ? Math.floor(this.#lastToken / 1000) + TOKEN_MEMORY : -1,
      this.holders.size > 0 ? this.#latest : -1,
      this.queue.size > 0 || this.conditions.size > 0 ? now + LAPSE : -1,
      this.remembered.size > 0 ? this.#rememberUntil : -1,
    );
  }

  /** The request with that id, or the holder whose hold it shares. A holder whose time is up is dropped instead. */
  find(id: string, now: number): Entry | undefined {
    const entry = this.#entries.get(id);
    if (!entry || !this.holds(entry) || entry.expiry >= now) return entry;
    this.drop(entry);
    return undefined;
  }

  holds(entry: Entry): boolean {
    return entry.list === this.holders;
  }

  /** The owner's hold with that weight, which may have lapsed. */
  holderFor(owner: string | undefined, weight: number): Entry | undefined {
    return owner === undefined ? undefined : this.#owners.get(ownerKey(owner, weight));
  }

  findHolderFor(owner: string | undefined, weight: number, now: number): Entry | undefined {
    const holder = this.holderFor(owner, weight);
    return holder && this.find(holder.id, now);
  }

  checkIn({ caller: { id, info, listening }, now }: CallContext): Presence {
    const client = this.#clients.get(id) ?? { id, info, seenAt: now, listening };
    client.seenAt = now;
    client.listening = listening;
    this.#clients.set(id, client);
    return client;
  }

  /** Puts a request at the end of the queue, or of a condition's list. */
  enqueue(entry: Entry, now: number, condition?: string): void {
    this.#unlink(entry);
    this.#entries.set(entry.id, entry);
    entry.since = now;
    entry.condition = condition;
    if (condition === undefined) this.queue.push(entry);
    else this.#parkedAt(condition).push(entry);
  }

  addHolder(entry: Entry, now: number): void {
    entry.since = now;
    entry.expiry = now + entry.lease;
    if (entry.fenced) this.issueToken(entry, now);
    if (entry.owner !== undefined) this.#owners.set(ownerKey(entry.owner, entry.weight), entry);
    this.holders.push(entry);
    this.#used += entry.weight;
    this.#earliest = Math.min(this.#earliest ?? entry.expiry, entry.expiry);
    this.#latest = Math.max(this.#latest, entry.expiry);
  }

  /** Tokens follow the clock, so they still rise after the lock has been forgotten. */
  issueToken(holder: Entry, now: number): void {
    this.#lastToken = Math.max(this.#lastToken + 1, now * 1000);
    holder.token = this.#lastToken;
  }

  /** Never shortens, so a renewal that arrives late is harmless. `id` is the holder's or a sharer's. */
  prolong(holder: Entry, id: string, expiry: number): void {
    const sharerExpiry = holder.sharers.get(id);
    if (sharerExpiry !== undefined) holder.sharers.set(id, Math.max(sharerExpiry, expiry));
    holder.expiry = Math.max(holder.expiry, expiry);
    this.#latest = Math.max(this.#latest, holder.expiry);
    if (this.holders.size > 1) return;
    this.#earliest = holder.expiry;
    this.#sweep = undefined;
  }

  downgrade(holder: Entry): void {
    this.#used -= holder.weight - 1;
    holder.weight = 1;
  }

  /** Takes a request out of the queue, to share the hold that its named owner has. */
  share(holder: Entry, sharer: Entry, now: number): void {
    for (const [id, expiry] of holder.sharers) if (expiry < now) this.unshare(holder, id);
    this.#unlink(sharer);
    holder.sharers.set(sharer.id, now + sharer.lease);
    this.#entries.set(sharer.id, holder);
  }

  unshare(holder: Entry, id: string): void {
    holder.sharers.delete(id);
    this.#entries.delete(id);
  }

  /** Takes a request out of the lock, wherever it stands. */
  drop(entry: Entry): void {
    const held = this.holds(entry);
    if (this.#sweep?.next === entry) this.#sweep.next = entry.next;
    this.#unlink(entry);
    this.#entries.delete(entry.id);
    if (!held) return;
    for (const id of entry.sharers.keys()) this.#entries.delete(id);
    if (entry.owner !== undefined) this.#owners.delete(ownerKey(entry.owner, entry.weight));
    this.#used -= entry.weight;
    if (this.holders.size > 0) return;
    this.#earliest = this.#sweep = undefined;
    this.#latest = 0;
  }

  /** Whether a holder may have lapsed. */
  needsSweep(now: number): boolean {
    return this.#earliest !== undefined && this.#earliest < now;
  }

  dropLapsedHolders({ now, budget }: CallContext): void {
    if (!this.needsSweep(now)) return;
    const sweep = this.#sweep?.next
      ? this.#sweep
      : { next: this.holders.first, earliest: Number.POSITIVE_INFINITY, left: 0 };
    this.#sweep = undefined;
    for (let step = 1, holder = sweep.next; holder; step++, holder = sweep.next) {
      if (!budget.allows(step)) {
        this.#sweep = sweep;
        budget.unfinished = true;
        return;
      }
      sweep.next = holder.next;
      if (holder.expiry < now) {
        this.drop(holder);
      } else {
        sweep.earliest = Math.min(sweep.earliest, holder.expiry);
        sweep.left++;
      }
    }
    if (sweep.left === 0 || this.holders.size === 0) return;
    this.#earliest = Math.max(sweep.earliest, now + Math.floor(sweep.left / SWEEP_RATE));
  }

  /** Keeps an id until every copy of its command is void, and at least as long as the ids before it. */
  remember(id: string, answer: Answer, { voidAfter, caller }: CallContext): void {
    this.#rememberUntil = Math.max(this.#rememberUntil, voidAfter + caller.commandTimeout);
    this.remembered.set(id, { answer, expiry: this.#rememberUntil });
  }

  forgetOldIds({ now, budget }: CallContext): void {
    let step = 0;
    for (const [id, { expiry }] of this.remembered) {
      if (expiry >= now || !budget.allows(++step)) return;
      this.remembered.delete(id);
    }
  }

  #parkedAt(condition: string): List<Entry> {
    const parked = this.conditions.get(condition) ?? new List<Entry>();
    this.conditions.set(condition, parked);
    return parked;
  }

  #unlink(entry: Entry): void {
    if (entry.condition !== undefined && entry.list?.size === 1) this.conditions.delete(entry.condition);
    entry.unlink();
  }
}

function ownerKey(owner: string, weight: number): string {
  return `${weight} ${owner}`;
}
