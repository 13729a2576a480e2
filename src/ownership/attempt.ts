import type { Terms } from '../engine/claim.js';
import type { Alarm } from '../engine/scheduler.js';
import { DeadlockError, LockTimeoutError } from '../errors.js';
import { type Abortable, cancelOnAbort, stopWatching } from '../support/abort.js';
import { NEVER, now } from '../support/time.js';
import type { Frame } from './frame.js';
import type { BaseHold } from './hold.js';
import { Lineage } from './lineage.js';
import { type HoldTaker, type Lockable, SHARED_BY_FLOWS } from './lockable.js';

/** How long a flow may wait without limit for a lock that it holds itself. */
const SELF_WAIT_LIMIT = 5000;
/** Lapsed holds that one object keeps, so that their late `unlock()` does not free a newer hold. */
const MOST_LAPSED = 1024;

/** One call's checked arguments. A lease of 0 is renewed. */
export interface Wish {
  readonly wait: number;
  readonly lease: number;
  readonly signal: AbortSignal | undefined;
}

/** What an attempt's promise gives: a boolean, or a hold. A `nullable` one is null if refused; a `scoped` hold is released by `withLock`. */
export type Answer = 'boolean' | 'hold' | 'nullable' | 'scoped';

/** One call that tries to take a lock, and afterwards its flow's record of how that went. */
export class Attempt implements HoldTaker {
  /** Its hold, until that is released. */
  hold: BaseHold | undefined = undefined;
  succeeded = false;
  readonly lineage: Lineage;
  readonly scoped: boolean;
  /** Dropped when it settles, because the record may last long. */
  private pending: Pending | undefined;

  constructor(
    readonly lock: Lockable,
    frame: Frame | undefined,
    answer: Answer,
    resolve: (value: never) => void,
    reject: (reason: unknown) => void,
  ) {
    this.scoped = answer === 'scoped';
    this.lineage = new Lineage(frame?.attempt.lineage);
    if (lock.trail !== this.lineage.trail) lock.trail = lock.trail === 0 ? this.lineage.trail : SHARED_BY_FLOWS;
    this.pending = { answer, resolve: resolve as Pending['resolve'], reject, wait: 0, request: undefined };
  }

  /** Whether it has ended without a hold, or its hold has ended. */
  get isOver(): boolean {
    return this.hold ? this.hold.ended : !this.pending;
  }

  start({ wait, lease, signal }: Wish, frame: Frame | undefined): void {
    const pending = this.pending as Pending;
    pending.wait = wait;
    if (signal) {
      signal.throwIfAborted();
      pending.signal = signal;
      cancelOnAbort(signal, this);
    }
    const startedAt = now();
    const terms: Terms = { startedAt, until: startedAt + wait, lease, renewed: lease === 0 };
    pending.request = this.lock.take(terms, frame, this);
  }

  granted(hold: BaseHold): void {
    const pending = this.settle();
    if (!pending) {
      hold.discard();
      return;
    }
    const { open } = this.lock;
    if (open.size >= MOST_LAPSED && open.first?.ended) open.first.unlink();
    // No other flow's `unlock()` may take a hold from under `withLock`.
    if (!this.scoped) open.push(hold);
    this.hold = hold;
    this.succeeded = true;
    hold.attempt = this;
    pending.resolve(pending.answer === 'boolean' || hold);
  }

  refused(): void {
    const pending = this.settle();
    if (pending?.answer === 'boolean') pending.resolve(false);
    else if (pending?.answer === 'nullable') pending.resolve(null);
    else pending?.reject(new LockTimeoutError(this.lock.name, pending.wait));
  }

  failed(error: unknown): void {
    if (error instanceof DeadlockError && this.pending?.answer === 'boolean') this.refused();
    else this.settle()?.reject(error);
  }

  cancel(reason: unknown): void {
    const pending = this.settle();
    pending?.request?.cancel(reason);
    pending?.reject(reason);
  }

  rivals(own: BaseHold): void {
    const { pending } = this;
    if (pending?.wait !== NEVER) return;
    pending.selfWait ??= this.lock.engine.scheduler.at(now() + SELF_WAIT_LIMIT, () => {
      if (!own.isValid()) return;
      const waysOut =
        'To re-enter, use the same reentrant lock object, or run this code inside withLock or hold.run. ' +
        'To wait as a rival, start it with client.detached.';
      this.cancel(new DeadlockError(this.lock.name, `this flow waits for a lock that it holds itself. ${waysOut}`));
    });
  }

  private settle(): Pending | undefined {
    const { pending } = this;
    this.pending = undefined;
    if (pending?.signal) stopWatching(pending.signal, this);
    if (pending?.selfWait) this.lock.engine.scheduler.clear(pending.selfWait);
    return pending;
  }
}

interface Pending {
  readonly answer: Answer;
  readonly resolve: (value: unknown) => void;
  readonly reject: (reason: unknown) => void;
  wait: number;
  request: Abortable | undefined;
  signal?: AbortSignal;
  selfWait?: Alarm;
}
