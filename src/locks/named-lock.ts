import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { Command, HolderState } from '../core/backend.js';
import { LockLostError, NotHeldError } from '../errors.js';
import type { BaseOwner } from '../ownership/base-owner.js';
import type { BaseHold } from '../ownership/hold.js';
import type { Inside } from '../ownership/lockable.js';
import { NamedOwner } from '../ownership/named-owner.js';
import { SingleLock } from './single-lock.js';

/** A lock whose owner is a name rather than a task, so the backend is asked where this client has not taken it. */
export class NamedLock extends SingleLock {
  /** The owner that this object last made. If its lease is lost, the next `unlock()` says so. */
  private lastOwner: NamedOwner | undefined = undefined;

  override acquire(options: AcquireOptions, _: Inside | undefined, callback: Callback<BaseHold>): Cancellable {
    const owner = this.findOwner();
    if (!owner) return this.request(options, callback);
    let underWay = owner.takeAgain(this, options, {
      granted: (hold) => callback.granted(hold),
      refused: () => callback.refused(),
      failed: (error) => {
        // The owner has unlocked it elsewhere.
        if (error instanceof LockLostError && !this.core.closing) underWay = this.request(options, callback);
        else callback.failed(error);
      },
    });
    return { cancel: () => underWay?.cancel() };
  }

  protected override newOwner(callback: Callback<BaseHold>): BaseOwner {
    this.lastOwner = new NamedOwner(this, callback);
    return this.lastOwner;
  }

  protected override async releaseOwn(): Promise<void> {
    const loss = this.lastOwner?.lease?.loss;
    this.lastOwner = undefined;
    try {
      // Through this client's own hold where there is one, so that renewal stops even in an outage.
      const hold = this.findOwner()?.newest;
      if (!hold) throw loss ?? new NotHeldError(this.name);
      await hold.release();
    } catch (error) {
      const mayBeElsewhere = error === loss || error instanceof NotHeldError || error instanceof LockLostError;
      if (!mayBeElsewhere || !(await this.sendToHold({ verb: 'evict' }))) throw error;
    }
  }

  protected override async extendOwn(lease: number): Promise<void> {
    const owner = this.findOwner();
    if (owner) return await owner.lease.extend(lease);
    const renew = { verb: 'renew', lease, fenced: this.spec.fenced, downgrade: false, announce: true } as const;
    if ((await this.sendToHold(renew)) !== 'ok') throw new NotHeldError(this.name);
  }

  protected override ownHolds(): BaseHold[] {
    const hold = this.findOwner()?.newest;
    return hold ? [hold] : [];
  }

  /** A spin lock's value is its owner's name, which only that owner knows to be a lock's. */
  protected override async evict(holder: HolderState): Promise<void> {
    if (holder.id !== '' || !(await this.sendToHold({ verb: 'evict' }))) await super.evict(holder);
  }

  private findOwner(): NamedOwner | undefined {
    const { owner, weight } = this.spec;
    let lease = this.core.firstLease(this.name);
    while (lease && (lease.spec.owner !== owner || lease.spec.weight !== weight)) lease = lease.next;
    return lease?.isValid() ? (lease.owner as NamedOwner) : undefined;
  }

  /** Sends a command about the owner's hold, wherever that was taken. Undefined if it has none. */
  private async sendToHold(command: Command): Promise<string | undefined> {
    const { core, spec } = this;
    const [holder] = (await core.query(spec, { verb: 'inspect', full: false, ofOwner: true })).holders;
    return holder && (await core.call(spec, command, holder.id)).outcome;
  }
}
