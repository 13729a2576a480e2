import type { ClientInfo, LockSpec } from '../../core/backend.js';
import { type List, ListNode } from '../../support/list.js';

/** The capacity of a lock. A reader weighs 1, and an exclusive holder all of it. */
export const WHOLE = 1_000_000_000;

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

/** The current entry may be unlinked meanwhile. */
export function* entriesOf(list: List<Entry> | undefined): Generator<Entry> {
  for (let entry = list?.first; entry; ) {
    const { next } = entry;
    yield entry;
    entry = next;
  }
}
