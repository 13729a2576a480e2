import { addTo } from '../../support/list.js';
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
  // These are written by `Flow` alone.
  /** Says where the function is written that took its hold, once that function has ended or resolved a promise. */
  taker: (() => string | undefined) | undefined;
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
  /** It may belong to either of two functions, so nothing re-enters its holds. */
  doubtful = false;
  /** How many times it has been passed on. */
  level = 0;
  /** Rises while its code, or code that it started, runs. */
  activity = 0;
  /** The attempts that are pending or hold their lock. */
  readonly open: FlowEntry[];
  past: readonly FlowEntry[] = NONE;
  private byName: Map<string, FlowEntry[]> | undefined = undefined;

  constructor(first: FlowEntry) {
    this.open = [first];
    first.flow = this;
    first.place = first.levelAtStart = 0;
  }

  /** The open attempts that may bear on the lock `name`, oldest first. */
  entriesOn(name: string): readonly FlowEntry[] {
    this.byName ??= this.open.length > MOST_SCANNED ? this.indexAll() : undefined;
    return this.byName ? (this.byName.get(name) ?? NONE) : this.open;
  }

  /** `entry` has failed, or its hold has ended. */
  retire(entry: FlowEntry): void {
    if (entry.place < 0) return;
    this.byName ??= this.open.length > MOST_SCANNED ? this.indexAll() : undefined;
    const { open, byName } = this;
    if (byName) {
      // The names keep the order, so the last attempt can take its place.
      const last = open.pop() as FlowEntry;
      if (last !== entry) open[entry.place] = last;
      last.place = entry.place;
      for (const name of entry.names) {
        const entries = byName.get(name) as FlowEntry[];
        entries.splice(entries.lastIndexOf(entry), 1);
        if (entries.length === 0) byName.delete(name);
      }
    } else {
      for (let at = entry.place; at < open.length - 1; at++) {
        open[at] = open[at + 1] as FlowEntry;
        (open[at] as FlowEntry).place = at;
      }
      open.pop();
    }
    entry.place = -1;
    if (entry.matters(false)) this.remember([entry]);
  }

  /** Forgets what no longer matters, and returns whether anything is left. */
  prune(returning: boolean): boolean {
    if (this.past.length > 0) this.past = this.past.filter((entry) => entry.matters(returning));
    return !this.isEmpty;
  }

  get isEmpty(): boolean {
    return this.open.length === 0 && this.past.length === 0;
  }

  /** Whether it has a hold that has not yet come back from any function. */
  get lacksTaker(): boolean {
    return this.open.length > 0 && this.open.at(-1)?.taker?.() === undefined;
  }

  noteTaker(source: FlowEntry['taker']): void {
    for (let at = this.open.length - 1; at >= 0 && !this.open[at]?.taker?.(); at--)
      (this.open[at] as FlowEntry).taker = source;
  }

  absorb(other: Flow): this {
    this.doubtful ||= other.doubtful;
    for (const entry of [...other.open, ...other.past]) {
      entry.flow = this;
      entry.levelAtStart += this.level - other.level;
    }
    for (const entry of other.open.splice(0)) {
      entry.place = this.open.push(entry) - 1;
      if (this.byName) index(this.byName, entry);
    }
    if (other.past.length > 0) this.remember(other.past);
    other.past = NONE;
    other.byName = undefined;
    return this;
  }

  /** Notes that it now runs in code that `context` started. */
  runIn(context: Flow | undefined): void {
    let outer = context;
    while (outer !== undefined && outer.open.length === 0) outer = outer.outer;
    // Code that this flow started may be the first to await it.
    for (let at = outer; at !== undefined; at = at.outer) if (at === this) return;
    this.outer = outer;
  }

  private indexAll(): Map<string, FlowEntry[]> {
    const byName = new Map<string, FlowEntry[]>();
    for (const entry of this.open) index(byName, entry);
    return byName;
  }

  private remember(entries: readonly FlowEntry[]): void {
    this.past = [...this.past, ...entries].slice(-MOST_PAST);
  }
}

function index(byName: Map<string, FlowEntry[]>, entry: FlowEntry): void {
  for (const name of entry.names) addTo(byName, name, entry);
}
