import type { Held } from './held.js';

/** Beyond this many attempts, a flow finds them by name. */
const MOST_SCANNED = 8;
/** Ended attempts that a flow keeps, so that an endless loop stays flat in memory. */
const MOST_PAST = 64;
const NONE: readonly FlowEntry[] = [];

/** What a flow knows of an attempt. */
export interface FlowEntry {
  readonly names: readonly string[];
  readonly hold: Held | undefined;
  /** Whether a later `unlock()` has to know of it although it has ended, here or in the function that awaits this one. */
  matters(returning: boolean): boolean;
  // These three are written by `Flow` alone.
  flow: Flow | undefined;
  place: number;
  levelAtStart: number;
}

/**
 * What one async function has got from `lock()` and `tryLock()`. When the function ends, its flow passes to the
 * function that awaits it, and joins that one's flow if it has one.
 */
export class Flow {
  /** The flow of the function that started this one. It need not be waiting for this one. */
  outer: Flow | undefined = undefined;
  /** What its function waits for: a `PromiseInfo`. */
  awaits: object | undefined = undefined;
  /** `joining`: it waits for the other promises of a combinator. `ended`: nobody has awaited its function. */
  state: 'running' | 'joining' | 'ended' = 'ended';
  /** How many times it has been passed on. */
  level = 0;
  /** Rises while its code, or code that it started, runs. */
  activity = 0;
  /** When that code last resolved a promise, in the order of promise events. */
  resolvedAt = 0;
  /** The attempts that are pending or hold their lock, in no order. */
  readonly open: FlowEntry[];
  past: readonly FlowEntry[] = NONE;
  private byName: Map<string, Set<FlowEntry>> | undefined = undefined;

  constructor(first: FlowEntry) {
    this.open = [first];
    first.flow = this;
    first.place = first.levelAtStart = 0;
  }

  entriesOn(name: string): Iterable<FlowEntry> {
    if (this.open.length <= MOST_SCANNED) return this.open;
    if (!this.byName) {
      this.byName = new Map();
      for (const entry of this.open) this.index(entry);
    }
    return this.byName.get(name) ?? NONE;
  }

  /** `entry` has failed, or its hold has ended. */
  retire(entry: FlowEntry): void {
    if (entry.place < 0) return;
    const last = this.open.pop() as FlowEntry;
    if (last !== entry) {
      this.open[entry.place] = last;
      last.place = entry.place;
    }
    entry.place = -1;
    for (const name of this.byName ? entry.names : []) {
      const entries = this.byName?.get(name);
      if (entries?.delete(entry) && entries.size === 0) this.byName?.delete(name);
    }
    if (entry.matters(false)) this.remember([entry]);
  }

  /** Forgets what no longer matters, and returns whether anything is left. */
  prune(returning: boolean): boolean {
    if (this.past.length > 0) this.past = this.past.filter((entry) => entry.matters(returning));
    return this.open.length > 0 || this.past.length > 0;
  }

  absorb(other: Flow): this {
    for (const entry of [...other.open, ...other.past]) {
      entry.flow = this;
      entry.levelAtStart += this.level - other.level;
    }
    for (const entry of other.open.splice(0)) {
      entry.place = this.open.push(entry) - 1;
      if (this.byName) this.index(entry);
    }
    if (other.past.length > 0) this.remember(other.past);
    other.past = NONE;
    other.byName = undefined;
    return this;
  }

  /** Notes that it now runs in code that `context` started. */
  runIn(context: Flow | undefined): void {
    let outer = context;
    while (outer && outer.open.length === 0) outer = outer.outer;
    // Code that this flow started may be the first to await it.
    for (let at = outer; at; at = at.outer) if (at === this) return;
    this.outer = outer;
  }

  private index(entry: FlowEntry): void {
    for (const name of entry.names) this.byName?.set(name, (this.byName.get(name) ?? new Set()).add(entry));
  }

  private remember(entries: readonly FlowEntry[]): void {
    this.past = [...this.past, ...entries].slice(-MOST_PAST);
  }
}
