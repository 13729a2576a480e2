import { BaseHold } from './hold.js';
import type { Lockable } from './lockable.js';
import type { Tenure } from './tenure.js';

/** A hold on one lock: the outermost of a tenure, or a re-entry. */
export class LockHold extends BaseHold {
  /** Where its tenure lists it. */
  index = 0;
  /** The exclusive hold that was innermost before this one. */
  outerWriter: LockHold | undefined = undefined;

  constructor(
    lock: Lockable,
    readonly tenure: Tenure,
    /** Its place among the holds of its tenure, in order of entry. */
    readonly order: number,
    readonly exclusive: boolean,
    public renewed: boolean,
  ) {
    super(lock);
  }

  override get token(): number | undefined {
    return this.exclusive ? this.tenure.token : undefined;
  }

  isValid(): boolean {
    return !this.ended && this.tenure.isValid();
  }

  find(key: string, test: (hold: BaseHold) => boolean): BaseHold | undefined {
    return key === this.lock.key && test(this) ? this : undefined;
  }

  stopRenewing(): void {
    if (this.renewed) this.tenure.dropRenewer();
    this.renewed = false;
  }

  protected prolong(lease: number): Promise<void> {
    return this.tenure.extend(lease);
  }

  protected giveUp(): Promise<void> {
    return this.tenure.leave(this);
  }
}
