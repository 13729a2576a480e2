import type { Terms } from '../engine/claim.js';
import { evict, findOwnHolder, prolong } from '../engine/queries.js';
import { NotHeldError } from '../errors.js';
import { currentFrame } from '../ownership/flow.js';
import type { Frame } from '../ownership/frame.js';
import type { Hold } from '../ownership/hold.js';
import type { HoldTaker } from '../ownership/lockable.js';
import { innermostHold } from '../ownership/lookup.js';
import { NamedTenure } from '../ownership/named-tenure.js';
import type { Abortable } from '../support/abort.js';
import { checkPositive } from '../support/checks.js';
import { SingleLock } from './single-lock.js';

/** A lock whose owner is a name rather than a flow, so Redis is asked where this client has not taken it. */
export class OwnedLock extends SingleLock {
  override take(terms: Terms, _frame: Frame | undefined, taker: HoldTaker): Abortable | undefined {
    const tenure = this.tenure();
    if (!tenure) return this.request(terms, taker);
    tenure.takeAgain(this.entry(terms, taker));
    return undefined;
  }

  override async unlock(): Promise<void> {
    const hold = innermostHold(this, currentFrame());
    if (hold?.isValid()) return hold.release();
    // It may have been taken again elsewhere since this flow lost it.
    const holder = await findOwnHolder(this.engine, this.claim);
    if (!holder) return hold ? hold.release() : Promise.reject(new NotHeldError(this.name));
    hold?.discard();
    this.tenure()?.unlockedElsewhere();
    await evict(this.engine, this.claim, holder);
  }

  override async extend(lease: number): Promise<void> {
    const checked = checkPositive(lease, 'lease');
    const tenure = this.tenure();
    if (tenure) return tenure.extend(checked);
    const holder = await findOwnHolder(this.engine, this.claim);
    if (!holder || !(await prolong(this.engine, this.claim, holder, checked))) throw new NotHeldError(this.name);
  }

  override getHoldCount(): number {
    return this.tenure() ? 1 : 0;
  }

  override currentHold(): Hold | undefined {
    return super.currentHold() ?? this.tenure()?.anyHold();
  }

  private tenure(): NamedTenure | undefined {
    const { exclusive, traits } = this.claim.mode;
    const grant = this.engine.lines
      .get(this.key)
      ?.grants.find(({ mode }) => mode.traits.owner === traits.owner && mode.exclusive === exclusive);
    return grant?.holder instanceof NamedTenure && grant.isValid() ? grant.holder : undefined;
  }
}
