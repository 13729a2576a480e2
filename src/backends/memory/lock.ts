// The state of one lock, semaphore or latch.

import type { ClientInfo, LockSpec } from '../../core/backend.js';
import { List, ListNode } from '../../support/list.js';
import type { Answer, CallContext } from './call.js';

/** The capacity of a lock. A reader weighs 1, and an exclusive holder all of it. */
export const WHOLE = 1_000_000_000;
/** A waiting client checks in every second. After this much silence its waiters lapse. */
export const LAPSE = 5000;
/** How long the last token is kept once the clock has passed it. */
const TOKEN_MEMORY = 3_600_000;
/** How many holders are visited per millisecond, at most, when very many lapse one after another. */
const SWEEP_RATE = 20;

/** What one lock knows of a client. */
export interface Presence {
  readonly id: string;
  readonly info: ClientInfo;
  seenAt: number;
  listening: boolean;
}

/** A request that holds the lock, stands in its queue, or is parked at a condition. */
export class Entry extends ListNode<Entry> {
  weight: number;
  readonly owner: string | undefined;
  readonly fenced: boolean;
  /** When it was granted, or joined its list. */
  since = 0;
  condition: string | undefined;
  /** It left a condition without a signal. */
  unsignalled = false;
  expiry = 0;
  token: number | undefined;
  /** The later requests of a holder's named owner, each with its own expiry. */
  readonly sharers = new Map<string, number>();
  /** Its own request has ended, and only the sharers keep the hold. */
  withdrawn = false;

  constructor(
    readonly id: string,
    readonly client: Presence,
    spec: LockSpec,
    /** The lease of a grant from the queue. */
    readonly lease: number,
  ) {
    super();
    this.weight = spec.weight ?? WHOLE;
    this.owner = spec.owner;
    this.fenced = spec.fenced;
  }
}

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

  holderFor(owner: string | undefined, weight: number, now: number): Entry | undefined {
    const holder = owner === undefined ? undefined : this.#owners.get(ownerKey(owner, weight));
    return holder && holder.expiry >= now ? holder : undefined;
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
    if (this.holders.size === 1) this.#earliest = holder.expiry;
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
    this.#unlink(entry);
    this.#entries.delete(entry.id);
    if (!held) return;
    for (const id of entry.sharers.keys()) this.#entries.delete(id);
    if (entry.owner !== undefined) this.#owners.delete(ownerKey(entry.owner, entry.weight));
    this.#used -= entry.weight;
    if (this.holders.size > 0) return;
    this.#earliest = undefined;
    this.#latest = 0;
  }

  dropLapsedHolders(now: number): void {
    if (this.#earliest === undefined || this.#earliest >= now) return;
    let earliest = Number.POSITIVE_INFINITY;
    for (const holder of entriesOf(this.holders)) {
      if (holder.expiry < now) this.drop(holder);
      else earliest = Math.min(earliest, holder.expiry);
    }
    if (this.holders.size > 0) this.#earliest = Math.max(earliest, now + Math.floor(this.holders.size / SWEEP_RATE));
  }

  /** Keeps an id until every copy of its command is void, and at least as long as the ids before it. */
  remember(id: string, answer: Answer, { voidAfter, caller }: CallContext): void {
    this.#rememberUntil = Math.max(this.#rememberUntil, voidAfter + caller.commandTimeout);
    this.remembered.set(id, { answer, expiry: this.#rememberUntil });
  }

  forgetOldIds(now: number): void {
    for (const [id, { expiry }] of this.remembered) {
      if (expiry >= now) return;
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

/** The current entry may be unlinked meanwhile. */
export function* entriesOf(list: List<Entry>): Generator<Entry> {
  for (let entry = list.first; entry; ) {
    const { next } = entry;
    yield entry;
    entry = next;
  }
}

function ownerKey(owner: string, weight: number): string {
  return `${weight} ${owner}`;
}
