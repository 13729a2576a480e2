import type { Terms } from '../engine/claim.js';
import type { Frame } from '../ownership/frame.js';
import type { BaseHold } from '../ownership/hold.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';

/** How one request ended: with a hold, an error, or neither if someone else has the lock. */
export interface Outcome {
  readonly hold?: BaseHold;
  readonly error?: unknown;
}

/** Requests for several locks at once, on behalf of one caller. */
export class Requests implements Abortable {
  private readonly open: (Abortable | undefined)[] = [];
  private cancelled = false;

  constructor(
    readonly caller: HoldTaker,
    private readonly listener: (index: number, outcome: Outcome) => void,
  ) {}

  /** The listener may be called before this returns. */
  send(locks: readonly Lockable[], terms: Terms, frame: Frame | undefined): void {
    for (let index = 0; index < locks.length && !this.cancelled; index++) {
      const member = new Member(index, this);
      try {
        this.open.push((locks[index] as Lockable).take(terms, frame, member));
      } catch (error) {
        member.failed(error);
      }
    }
  }

  cancel(reason?: unknown): void {
    this.cancelled = true;
    for (const request of this.open.splice(0)) request?.cancel(reason);
  }

  settle(index: number, outcome: Outcome): void {
    if (index < this.open.length) this.open[index] = undefined;
    if (this.cancelled) outcome.hold?.discard();
    else this.listener(index, outcome);
  }
}

class Member implements HoldTaker {
  constructor(
    private readonly index: number,
    private readonly requests: Requests,
  ) {}

  granted(hold: BaseHold): void {
    this.requests.settle(this.index, { hold });
  }

  refused(): void {
    this.requests.settle(this.index, {});
  }

  failed(error: unknown): void {
    this.requests.settle(this.index, { error });
  }

  rivals(own: BaseHold): void {
    this.requests.caller.rivals(own);
  }
}
