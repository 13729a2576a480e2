import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { Command, HolderState } from '../core/backend.js';
import { LockLostError, NotHeldError } from '../errors.js';
import type { BaseHold } from '../ownership/hold.js';
import type { Inside } from '../ownership/lockable.js';
import type { NamedOwner } from '../ownership/named-owner.js';
import { readExtension } from '../support/durations.js';
import { limitLockArguments } from './base-lock.js';
import { SingleLock } from './single-lock.js';

/** A lock whose owner is a name rather than a task, so the backend is asked where this client has not taken it. */
export class NamedLock extends SingleLock {
  /** The hold that this object last gave out. If that is lost, the next `unlock()` says so. */
  private latest: BaseHold | undefined = undefined;

  override acquire(options: AcquireOptions, _: Inside | undefined, callback: Callback<BaseHold>): Cancellable {
    let owner = this.findOwner();
    const noting: Callback<BaseHold> = {
      granted: (hold) => {
        this.latest = hold;
        callback.granted(hold);
      },
      refused: () => callback.refused(),
      failed: (error) => {
        const wasUnlockedElsewhere = owner && error instanceof LockLostError && !this.core.closing;
        owner = undefined;
        if (wasUnlockedElsewhere) underWay = this.request(options, noting);
        else callback.failed(error);
      },
    };
    let underWay = owner ? owner.admit(this, options, noting) : this.request(options, noting);
    return { cancel: () => underWay?.cancel() };
  }

  override async unlock(): Promise<void> {
    const own = this.latest?.isValid() ? this.latest : undefined;
    const loss = this.latest?.released ? undefined : this.latest?.loss;
    this.latest = undefined;
    try {
      // Through this client's own hold where there is one, so that renewal stops even in an outage.
      const hold = own ?? this.findOwner()?.anyHold;
      if (!hold) throw loss ?? new NotHeldError(this.name);
      await hold.release();
    } catch (error) {
      const mayBeElsewhere = error === loss || error instanceof NotHeldError || error instanceof LockLostError;
      if (!mayBeElsewhere || !(await this.sendToHold({ verb: 'evict' }))) throw error;
    }
  }

  override async extend(given: unknown, unit?: unknown): Promise<void> {
    const lease = readExtension(given, unit);
    const owner = this.findOwner();
    if (owner) return await owner.lease.extend(lease);
    const renew = { verb: 'renew', lease, fenced: this.spec.fenced, downgrade: false, announce: true } as const;
    if ((await this.sendToHold(renew)) !== 'ok') throw new NotHeldError(this.name);
  }

  override getHoldCount(): number {
    return this.findOwner() ? 1 : 0;
  }

  override currentHold(): BaseHold | undefined {
    return this.latest?.isValid() ? this.latest : this.findOwner()?.anyHold;
  }

  /** A spin lock's value is its owner's name, which only that owner knows to be a lock's. */
  protected override async evict(holder: HolderState): Promise<void> {
    if (holder.id !== '' || !(await this.sendToHold({ verb: 'evict' }))) await super.evict(holder);
  }

  private findOwner(): NamedOwner | undefined {
    const { owner, weight } = this.spec;
    const lease = this.core.findLease(this.name, (spec) => spec.owner === owner && spec.weight === weight);
    return lease?.isValid() ? (lease.owner as NamedOwner) : undefined;
  }

  /** Sends a command about the owner's hold, wherever that was taken. Undefined if it has none. */
  private async sendToHold(command: Command): Promise<string | undefined> {
    const { core, spec } = this;
    const [holder] = (await core.query(spec, { verb: 'inspect', full: false, ofOwner: true })).holders;
    return holder && (await core.call(spec, command, holder.id)).outcome;
  }
}

limitLockArguments(NamedLock);
