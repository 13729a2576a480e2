import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import { LockLostError } from '../errors.js';
import { NativePromise } from '../support/promises.js';
import { BaseOwner, SingleHold, type SingleSource } from './base-owner.js';
import type { BaseHold, HoldParent } from './hold.js';

/** One taking of a lock by a named owner. */
export class NamedHold extends SingleHold {
  declare readonly owner: NamedOwner;

  override get token(): number | undefined {
    return this.owner.lease.token;
  }

  override get signal(): AbortSignal {
    if (this.isValid()) this.owner.notify(this);
    return super.signal;
  }

  override attachTo(parent: HoldParent): void {
    super.attachTo(parent);
    this.owner.notify(this);
  }

  /** No task holds it, so it is in nobody's context. */
  override collect(): void {}

  isValid(): boolean {
    if (!this.ended && !this.owner.lease.isValid()) this.lose(this.owner.ending);
    return !this.ended;
  }

  protected prolong(lease: number): Promise<void> {
    return this.isValid() ? this.owner.lease.extend(lease) : NativePromise.reject(this.loss);
  }

  protected giveUp(unused: boolean): Promise<void> {
    const valid = this.isValid();
    this.markReleased();
    return valid ? this.owner.leave(this, unused) : NativePromise.reject(this.loss);
  }
}

/** A named owner in one client. Its holds are not counted: the first release ends them all. */
export class NamedOwner extends BaseOwner {
  private latest!: NamedHold;
  /** The holds that have to be told of the end. An owner may take the lock endlessly, so the rest find out when asked. */
  private readonly notified = new Set<NamedHold>();
  /** How many takings have not been taken back. */
  private takings = 0;

  get newest(): BaseHold {
    if (!this.latest.isValid()) this.latest = this.add(this.lock, false);
    return this.latest;
  }

  /** Why the holds that were not released are over. */
  get ending(): Error {
    return this.lease.loss ?? new LockLostError(this.lock.name, 'its owner has unlocked it');
  }

  takeAgain(lock: SingleSource, options: AcquireOptions, callback: Callback<BaseHold>): Cancellable | undefined {
    const granted = (hold: BaseHold): void => {
      this.latest = hold as NamedHold;
      callback.granted(hold);
    };
    const failed = (error: unknown): void => callback.failed(error);
    return this.giveOut(this.add(lock, options.renewed), options, { granted, failed, refused() {} });
  }

  notify(hold: NamedHold): void {
    this.notified.add(hold);
  }

  leave(hold: NamedHold, unused: boolean): Promise<void> {
    this.notified.delete(hold);
    if (unused && --this.takings > 0) {
      hold.stopRenewing();
      return NativePromise.resolve();
    }
    const released = this.release(this.lock.core.scheduler.now(), !unused);
    this.endHolds();
    return released;
  }

  override lost(error: Error): void {
    this.endHolds();
    super.lost(error);
  }

  closing(): void {}

  protected firstHold(renewed: boolean): BaseHold {
    this.latest = this.add(this.lock, renewed);
    return this.latest;
  }

  private add(lock: SingleSource, renewed: boolean): NamedHold {
    this.takings++;
    return new NamedHold(lock, this, renewed);
  }

  private endHolds(): void {
    for (const hold of this.notified) hold.lose(this.ending);
    this.notified.clear();
  }
}
