import { LockLostError } from '../errors.js';
import { limitArguments } from '../support/checks.js';
import { NativePromise, RESOLVED } from '../support/promises.js';
import type { HoldParent } from './hold.js';
import { LockHold, Owner, type SingleSource } from './owner.js';

/**
 * One taking of a lock by a named owner. An owner may take a lock endlessly and release it once, so its hold is on
 * the owner's list only if someone has to be told of its end. Otherwise it finds that out when it is asked.
 */
export class NamedHold extends LockHold {
  private listed = false;

  override get signal(): AbortSignal {
    if (this.isValid()) this.enlist();
    return super.signal;
  }

  override attachTo(parent: HoldParent): void {
    super.attachTo(parent);
    this.enlist();
  }

  /** No task holds it, so it is in nobody's context. */
  override collect(): void {}

  override isValid(): boolean {
    const { lease } = this.owner;
    if (!this.ended && !lease.isValid())
      this.lose(lease.loss ?? new LockLostError(this.name, 'its owner has unlocked it'));
    return !this.ended;
  }

  private enlist(): void {
    if (!this.listed) this.owner.holds.push(this);
    this.listed = true;
  }
}

/** A named owner in one client. Its holds are not counted: the first release ends them all. */
export class NamedOwner extends Owner {
  private first!: LockHold;
  /** How many takings have not been taken back. */
  private takings = 0;

  /** A hold for a caller that has none of its own. */
  get anyHold(): LockHold {
    if (!this.first.isValid()) this.first = this.addHold(this.lock, false);
    return this.first;
  }

  override leave(hold: LockHold, unused: boolean): Promise<void> {
    const valid = hold.isValid();
    hold.markReleased();
    if (!valid) return NativePromise.reject(hold.loss);
    if (unused && --this.takings > 0) {
      hold.stopRenewing();
      this.holds = this.holds.filter((other) => other !== hold);
      return RESOLVED;
    }
    const released = this.release(this.lock.core.scheduler.now(), !unused);
    for (const other of this.holds.splice(0)) other.isValid();
    return released;
  }

  protected override addHold(lock: SingleSource, renewed: boolean): LockHold {
    this.takings++;
    const hold = super.addHold(lock, renewed, NamedHold);
    this.holds.pop();
    // A later one is not given out until the backend has answered.
    this.first ??= hold;
    return hold;
  }
}

limitArguments(NamedHold, {}, { isValid: 0 });
