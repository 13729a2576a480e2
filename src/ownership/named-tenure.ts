import { LockLostError } from '../errors.js';
import type { Abortable } from '../support/abort.js';
import { now } from '../support/time.js';
import { BaseTenure, type Entry } from './base-tenure.js';
import { BaseHold } from './hold.js';
import type { Lockable } from './lockable.js';

/** One taking of a lock by a named owner. */
class NamedHold extends BaseHold {
  /** Whether its tenure has to tell it of the end. Otherwise it finds out when it is asked. */
  watched = false;
  unused = false;

  constructor(
    lock: Lockable,
    private readonly tenure: NamedTenure,
    private renewed: boolean,
  ) {
    super(lock);
  }

  override get token(): number | undefined {
    return this.tenure.token;
  }

  override get signal(): AbortSignal {
    this.watched = true;
    if (this.isValid()) this.tenure.holds.add(this);
    return super.signal;
  }

  override untilEnded(): Promise<void> {
    this.watched = true;
    return super.untilEnded();
  }

  isValid(): boolean {
    if (!this.ended && !this.tenure.isValid()) this.lose(this.tenure.ending as Error);
    return !this.ended;
  }

  find(key: string, test: (hold: BaseHold) => boolean): BaseHold | undefined {
    return key === this.lock.key && test(this) ? this : undefined;
  }

  stopRenewing(): void {
    if (this.renewed) this.tenure.dropRenewer();
    this.renewed = false;
  }

  override discard(): Promise<void> {
    this.unused = true;
    return super.discard();
  }

  protected prolong(lease: number): Promise<void> {
    return this.isValid() ? this.tenure.extend(lease) : Promise.reject(this.loss);
  }

  protected giveUp(): Promise<void> {
    const valid = this.isValid();
    this.markReleased();
    return valid ? this.tenure.leave(this) : Promise.reject(this.loss);
  }
}

/** A named owner's tenure in one client. Its holds are not counted: the first release ends them all. */
export class NamedTenure extends BaseTenure {
  readonly holds = new Set<NamedHold>();
  /** Why the holds that were not released are over. */
  ending: Error | undefined = undefined;
  private latest: NamedHold | undefined = undefined;
  /** How many takings have not been taken back. */
  private takings = 0;

  first(): BaseHold {
    this.latest = this.add(this.lock, this.renewed);
    return this.latest;
  }

  /** `failed` may be told that the owner has unlocked it elsewhere. */
  takeAgain(entry: Entry, failed: (error: unknown) => void): Abortable | undefined {
    const hold = this.add(entry.lock, entry.terms.renewed);
    const granted = (): void => {
      this.supersede(hold);
      entry.taker.granted(hold);
    };
    return this.hand(hold, { ...entry, taker: { granted, failed, refused() {}, rivals() {} } });
  }

  anyHold(): BaseHold {
    return this.latest?.isValid() ? this.latest : this.supersede(this.add(this.lock, false));
  }

  /** For a flow that has no hold of its own. Releasing it tells the takers. */
  holdToUnlock(): BaseHold {
    return this.add(this.lock, false);
  }

  leave(hold: NamedHold): Promise<void> {
    const { grant } = this;
    const time = now();
    this.holds.delete(hold);
    if (hold.unused && --this.takings > 0) {
      hold.stopRenewing();
      return Promise.resolve();
    }
    const released = grant.release(time, hold.unused ? grant.mode.withdraw : grant.mode.release);
    this.reportRelease(time);
    if (this.takings > 1) this.end(new LockLostError(this.lock.name, 'its owner has unlocked it'));
    return released;
  }

  override lost(error: Error): void {
    this.end(error);
    super.lost(error);
  }

  closing(): void {}

  private add(lock: Lockable, renewed: boolean): NamedHold {
    const hold = new NamedHold(lock, this, renewed);
    this.holds.add(hold);
    this.takings++;
    return hold;
  }

  /** An owner may take it again and again and release it once, so only the latest taking stays on record. */
  private supersede(hold: NamedHold): NamedHold {
    const { latest } = this;
    if (latest?.attempt?.scoped === false) {
      latest.unlink();
      latest.attempt.hold = undefined;
      latest.attempt = undefined;
      if (!latest.watched) this.holds.delete(latest);
    }
    this.latest = hold;
    return hold;
  }

  private end(error: Error): void {
    this.ending = error;
    for (const hold of this.holds) hold.lose(error);
    this.holds.clear();
  }
}
