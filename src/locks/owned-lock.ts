import type { Terms } from '../engine/claim.js';
import { evictOwner, prolongOwner } from '../engine/queries.js';
import { LockLostError, NotHeldError } from '../errors.js';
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
    let cancelled = false;
    const failed = (error: unknown): void => {
      if (error instanceof LockLostError && !cancelled && !this.engine.closing) underWay = this.request(terms, taker);
      else taker.failed(error);
    };
    let underWay = tenure.takeAgain(this.entry(terms, taker), failed);
    return {
      cancel: (reason) => {
        cancelled = true;
        underWay?.cancel(reason);
      },
    };
  }

  override async unlock(): Promise<void> {
    const own = innermostHold(this, currentFrame());
    // Through a hold of this client's where there is one, so that renewal stops even in an outage.
    const hold = own?.isValid() ? own : (this.tenure()?.holdToUnlock() ?? own);
    try {
      await (hold?.release() ?? Promise.reject(new NotHeldError(this.name)));
    } catch (error) {
      const mayBeElsewhere = error instanceof NotHeldError || error instanceof LockLostError;
      if (!mayBeElsewhere || !(await evictOwner(this.engine, this.claim))) throw error;
    }
  }

  override async extend(lease: number): Promise<void> {
    const checked = checkPositive(lease, 'lease');
    const tenure = this.tenure();
    if (tenure) await tenure.extend(checked);
    else if (!(await prolongOwner(this.engine, this.claim, checked))) throw new NotHeldError(this.name);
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
