import type { Answer, CallContext, Operation } from './call.js';
import { change } from './commands.js';
import { inspect } from './inspect.js';
import { MemoryLock } from './lock.js';
import { grantFromHead, warnHeadOfExpiry } from './queue.js';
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
    const answer = command.verb === 'inspect' ? inspect(open.lock, spec, command, call) : undefined;
    if (answer) return answer;
    open.changed = true;
    if (command.verb !== 'inspect') return change(open.lock, operation, call);
    // The holders were too many to count in one call, so they are swept as for any other command.
    open.lock.dropLapsedHolders(call);
    grantFromHead(open.lock, call);
    return inspect(open.lock, spec, command, call) ?? 'late';
  }

  /** Tidies the open lock, and keeps it for as long as anything in it matters. */
  protected override finish(call: CallContext): void {
    const open = this.#open;
    this.#open = undefined;
    if (!open?.changed) return;
    const { lock } = open;
    lock.forgetOldIds(call);
    // A client releases a grant that it does not know, and that release goes on with the work.
    if (call.budget.unfinished) {
      call.tell({ kind: 'granted', id: `${call.caller.id}:more`, name: lock.name, expiry: 0, token: undefined });
    }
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
    call.budget.unfinished = false;
    const kept = this.#locks.get(name);
    const lock = kept && kept.until >= call.now ? kept.lock : new MemoryLock(name);
    this.#open = { lock, head: lock.queue.first?.id, earliestExpiry: lock.earliestExpiry, changed: false };
    return this.#open;
  }
}
