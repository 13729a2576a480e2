import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { BaseHold } from '../ownership/hold.js';
import type { Inside, Lockable } from '../ownership/lockable.js';

/** How one request ended: with a hold, an error, or neither if someone else has the lock. */
export interface Outcome {
  readonly hold?: BaseHold;
  readonly error?: unknown;
}

/** Requests for several locks at once, on behalf of one caller. */
export class Requests implements Cancellable {
  private readonly open: (Cancellable | undefined)[] = [];
  private cancelled = false;

  constructor(private readonly listener: (outcome: Outcome, index: number) => void) {}

  /** The listener may be called before this returns. */
  send(locks: readonly Lockable[], options: AcquireOptions, inside: Inside | undefined): void {
    for (let index = 0; index < locks.length && !this.cancelled; index++) {
      const member = new Member(index, this);
      try {
        this.open.push((locks[index] as Lockable).acquire(options, inside, member));
      } catch (error) {
        this.open.push(undefined);
        member.failed(error);
      }
    }
  }

  cancel(): void {
    this.cancelled = true;
    for (const request of this.open.splice(0)) request?.cancel();
  }

  settle(index: number, outcome: Outcome): void {
    if (index < this.open.length) this.open[index] = undefined;
    if (this.cancelled) outcome.hold?.discard();
    else this.listener(outcome, index);
  }
}

class Member implements Callback<BaseHold> {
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
}
