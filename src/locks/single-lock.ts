import type { Claim, Terms } from '../engine/claim.js';
import { evict, type SurveyedHolder, survey } from '../engine/queries.js';
import type { Entry } from '../ownership/base-tenure.js';
import { FirstHold } from '../ownership/first-hold.js';
import type { Frame } from '../ownership/frame.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import { holdToReenter } from '../ownership/reentry.js';
import type { Abortable } from '../support/abort.js';
import { checkName } from '../support/checks.js';
import { BaseLock } from './base-lock.js';
import { type Condition, LockCondition } from './condition.js';
import type { Context } from './context.js';
import { Polling } from './polling.js';

/** A lock on one key: plain, fair, spin, or one side of a read-write lock. */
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
    if (!(other instanceof SingleLock)) return false;
    const [theirs, ours] = [other.claim.mode, this.claim.mode];
    return theirs.exclusive === ours.exclusive && theirs.traits.owner === ours.traits.owner;
  }

  trackFlows(): void {
    // Even without re-entry, the flow tells whose hold `unlock()` means.
    if (this.reentrant || this.context.reentrant) this.context.trackFlows();
  }

  take(terms: Terms, frame: Frame | undefined, taker: HoldTaker): Abortable | undefined {
    const outer = frame && holdToReenter(this, this.claim.mode.exclusive, frame, taker);
    return outer ? outer.tenure.reenter(outer, this.entry(terms, taker)) : this.request(terms, taker);
  }

  override newCondition(name = 'default'): Condition {
    const { exclusive, polled, traits } = this.claim.mode;
    if (!exclusive || polled || traits.owner) return super.newCondition();
    return new LockCondition(this, this.claim, checkName(name, 'condition name'));
  }

  async isLocked(): Promise<boolean> {
    // Redis never hears of a flow's read inside its write. A named owner's stands second.
    const readsHere = !this.claim.mode.exclusive && this.isHeld();
    return (await this.holders(2)).length > 0 || readsHere;
  }

  async remainTimeToLive(): Promise<number> {
    return (await this.holders()).reduce((longest, { timeLeft }) => Math.max(longest, timeLeft), -2);
  }

  async forceUnlock(): Promise<boolean> {
    const holders = await this.holders();
    await Promise.all(holders.map((holder) => evict(this.engine, this.claim, holder)));
    return holders.length > 0;
  }

  protected entry(terms: Terms, taker: HoldTaker): Entry {
    const { exclusive, traits } = this.claim.mode;
    return { lock: this, exclusive, fenced: traits.fenced === true, terms, taker };
  }

  protected request(terms: Terms, taker: HoldTaker): Abortable {
    const { exclusive, polled } = this.claim.mode;
    if (polled && terms.until > terms.startedAt) return new Polling(this, terms, taker).start();
    const first = new FirstHold(this, exclusive ? 'exclusive' : 'read', terms.startedAt, taker);
    return this.engine.acquire(this.claim, terms, first);
  }

  /** A side of a read-write lock sees only its own side. */
  private async holders(most?: number): Promise<readonly SurveyedHolder[]> {
    const { holders } = await survey(this.engine, this.claim, most);
    return this.pair ? holders.filter(({ exclusive }) => exclusive === this.claim.mode.exclusive) : holders;
  }
}
