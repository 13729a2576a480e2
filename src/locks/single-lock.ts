import type { Claim, Terms } from '../engine/claim.js';
import { evict, findHolders, type SurveyedHolder } from '../engine/queries.js';
import { FirstHold } from '../ownership/first-hold.js';
import type { Frame } from '../ownership/frame.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import { holdToReenter } from '../ownership/reentry.js';
import type { Abortable } from '../support/abort.js';
import { BaseLock } from './base-lock.js';
import type { Context } from './context.js';

/** A lock on one key: plain, fair, or one side of a read-write lock. */
export class SingleLock extends BaseLock {
  constructor(
    private readonly context: Context,
    readonly claim: Claim,
    readonly reentrant: boolean,
    /** The read-write lock that this is a side of. Its sides count as one object for re-entry. */
    readonly pair?: object,
  ) {
    super(context.engine, claim.name, claim.key);
  }

  sameAs(other: Lockable): boolean {
    if (other === this) return true;
    if (other.key !== this.key || other.engine !== this.engine) return false;
    return other instanceof SingleLock && other.claim.mode.exclusive === this.claim.mode.exclusive;
  }

  trackFlows(): void {
    // Even without re-entry, the flow tells whose hold `unlock()` means.
    if (this.reentrant || this.context.reentrant) this.context.trackFlows();
  }

  take(terms: Terms, frame: Frame | undefined, taker: HoldTaker): Abortable | undefined {
    const { exclusive } = this.claim.mode;
    const mode = exclusive ? 'exclusive' : 'read';
    const outer = frame && holdToReenter(this, exclusive, frame, taker);
    if (outer) return outer.tenure.reenter(outer, { lock: this, exclusive, terms, taker });
    return this.engine.acquire(this.claim, terms, new FirstHold(this, mode, terms.startedAt, taker));
  }

  async isLocked(): Promise<boolean> {
    // Redis never hears of a writer's read.
    const readsHere = !this.claim.mode.exclusive && this.isHeld();
    return (await this.holders(1)).length > 0 || readsHere;
  }

  async remainTimeToLive(): Promise<number> {
    return (await this.holders()).reduce((longest, { timeLeft }) => Math.max(longest, timeLeft), -2);
  }

  async forceUnlock(): Promise<boolean> {
    const holders = await this.holders();
    await evict(this.engine, this.claim, holders);
    return holders.length > 0;
  }

  /** A side of a read-write lock sees only its own side. */
  private async holders(most?: number): Promise<SurveyedHolder[]> {
    const holders = await findHolders(this.engine, this.claim, most);
    return this.pair ? holders.filter(({ exclusive }) => exclusive === this.claim.mode.exclusive) : holders;
  }
}
