import type { Terms } from '../engine/claim.js';
import type { BaseHold } from '../ownership/hold.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import { Retrying } from './retrying.js';

/** Waits for a lock that has no queue. */
export class Polling extends Retrying {
  constructor(
    private readonly lock: Lockable,
    terms: Terms,
    taker: HoldTaker,
  ) {
    super(lock.engine, terms, undefined, taker);
  }

  protected async round(): Promise<BaseHold | undefined> {
    const [outcome] = await this.takeEach([this.lock], { ...this.terms, until: 0 });
    if (outcome && 'error' in outcome) throw outcome.error;
    return outcome?.hold;
  }
}
