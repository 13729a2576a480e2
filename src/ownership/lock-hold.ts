import { BaseHold } from './hold.js';
import type { Lockable } from './lockable.js';
import type { Tenure } from './tenure.js';

/** A hold on one lock: the outermost of a tenure, or a re-entry. */
export class LockHold extends BaseHold {
  constructor(
    lock: Lockable,
    readonly tenure: Tenure,
    /** Its place among the holds of its tenure, in order of entry. */
    readonly order: number,
    readonly exclusive: boolean,
    /** The lease that it wants the grant renewed to while it is open; 0 for none. */
    public renewal: number,
  ) {
    super(lock);
  }

  isValid(): boolean {
    return !this.ended && this.tenure.isValid();
  }

  find(key: string, test: (hold: BaseHold) => boolean): BaseHold | undefined {
    return key === this.lock.key && test(this) ? this : undefined;
  }

  fix(lease: number): Promise<void> {
    this.renewal = 0;
    if (!this.ended) this.tenure.updateRenewal();
    return this.prolong(lease);
  }

  protected prolong(lease: number): Promise<void> {
    return this.tenure.extend(lease);
  }

  protected giveUp(): Promise<void> {
    return this.tenure.leave(this);
  }
}
