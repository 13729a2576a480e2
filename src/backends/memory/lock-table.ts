import type { Answer, CallContext, Operation } from './call.js';
import { change } from './commands.js';
import { inspect } from './inspect.js';
import { MemoryLock } from './lock.js';
import { warnHeadOfExpiry } from './queue.js';
import { Table } from './table.js';

/** Locks that have lapsed are dropped each time the table has doubled, from this size on. */
const FIRST_SWEEP = 256;

/** A lock that neighbouring operations work on, and how it stood before the first of them. */
interface OpenLock {
  readonly lock: MemoryLock;
  readonly head: string | undefined;
  readonly earliestExpiry: number | undefined;
  changed: boolean;
}

/** The locks, semaphores and latches under one prefix. */
export class LockTable extends Table {
  readonly #locks = new Map<string, { readonly lock: MemoryLock; readonly until: number }>();
  #open: OpenLock | undefined;
  #sweepAt = FIRST_SWEEP;

  names(now: number): string[] {
    return [...this.#locks].filter(([, { until }]) => until >= now).map(([name]) => name);
  }

  protected perform(operation: Operation, call: CallContext): Answer {
    const { spec, command } = operation;
    const open = this.#openLock(spec.name, call);
    if (command.verb === 'inspect') return inspect(open.lock, spec, command, call.now);
    open.changed = true;
    return change(open.lock, operation, call);
  }

  /** Tidies the open lock, and keeps it for as long as anything in it matters. */
  protected override finish(call: CallContext): void {
    const open = this.#open;
    this.#open = undefined;
    if (!open?.changed) return;
    const { lock } = open;
    lock.forgetOldIds(call.now);
    if (lock.queue.first?.id !== open.head || lock.earliestExpiry !== open.earliestExpiry) warnHeadOfExpiry(lock, call);
    const until = lock.neededUntil(call.now);
    if (until < call.now) this.#locks.delete(lock.name);
    else this.#locks.set(lock.name, { lock, until });
    if (this.#locks.size < this.#sweepAt) return;
    for (const [name, kept] of this.#locks) if (kept.until < call.now) this.#locks.delete(name);
    this.#sweepAt = 2 * this.#locks.size + FIRST_SWEEP;
  }

  #openLock(name: string, call: CallContext): OpenLock {
    if (this.#open?.lock.name === name) return this.#open;
    this.finish(call);
    const kept = this.#locks.get(name);
    const lock = kept && kept.until >= call.now ? kept.lock : new MemoryLock(name);
    this.#open = { lock, head: lock.queue.first?.id, earliestExpiry: lock.earliestExpiry, changed: false };
    return this.#open;
  }
}
