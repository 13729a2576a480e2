import { epoch, hasHooks } from './context/hooks.js';
import type { BaseHold } from './hold.js';

/** What a history knows of an attempt. */
export interface PastAttempt {
  readonly state: 'pending' | 'failed' | 'holding' | 'ended';
  /** Its hold, until that is released. */
  readonly hold: BaseHold | undefined;
  readonly flow: { readonly state: string } | undefined;
}

/** How one lock object has been used. That can say whose hold an `unlock()` means, where the caller is not known. */
export class History {
  /** The last attempt of `lock()` or `tryLock()`, unless one before it still holds the lock. */
  private latest: PastAttempt | undefined = undefined;
  private attempts = 0;
  private overlapped = false;
  private epoch = 0;

  /** Without `attempt`, it was one of `withLock`, whose hold is never meant. */
  add(attempt: PastAttempt | undefined): void {
    const { latest } = this;
    this.attempts++;
    if (!attempt) return;
    this.overlapped ||= latest !== undefined && (latest.state === 'pending' || latest.hold !== undefined);
    if (latest?.state !== 'holding') this.latest = attempt;
    this.epoch = epoch;
  }

  /** `attempt` has nothing left to release. Were it kept, each one would survive a garbage collection. */
  remove(attempt: PastAttempt): void {
    if (attempt === this.latest) this.latest = undefined;
  }

  get isHeld(): boolean {
    return this.latest?.hold?.isValid() ?? false;
  }

  /** The hold that any caller means, if there can be no doubt. */
  get onlyHold(): BaseHold | undefined {
    const { latest } = this;
    const isOnly = hasHooks ? this.attempts === 1 && latest?.flow?.state === 'ended' : !this.overlapped;
    // A hold that was lost before the hooks went off is in no flow any more, and its holder has yet to be told.
    return isOnly || (latest?.hold?.ended && this.epoch !== epoch) ? latest?.hold : undefined;
  }
}
