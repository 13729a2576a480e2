import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { HolderState, LockSpec } from '../core/backend.js';
import type { Core } from '../core/core.js';
import { specOf } from '../core/spec.js';
import { KeyClashError } from '../errors.js';
import type { Reporter } from '../events.js';
import type { BaseHold, HoldSource } from '../ownership/hold.js';
import type { Inside, SelfWait } from '../ownership/lockable.js';
import { NamedOwner } from '../ownership/named-owner.js';
import { type LockHold, Owner, type SingleSource } from '../ownership/owner.js';
import { checkName } from '../support/checks.js';
import { BaseLock, limitLockArguments } from './base-lock.js';
import { LockCondition } from './condition.js';
import type { Context } from './context.js';
import type { Condition } from './lock.js';
import { inRounds } from './rounds.js';

/** A lock of one name: plain, fair, spin, one side of a read-write lock, or some of a semaphore's permits. */
export class SingleLock extends BaseLock implements SingleSource {
  readonly core: Core;
  readonly reporter: Reporter;
  readonly queues: boolean;

  constructor(
    context: Context,
    readonly spec: LockSpec,
    readonly reentrant: boolean,
  ) {
    super(context.monitor, spec.name, [spec.name], spec.kind === 'lock' && spec.owner === undefined);
    this.core = context.core;
    this.reporter = context.monitor.reporter;
    this.queues = context.queues;
    this.core.backend.check?.(spec);
  }

  sameAs(other: HoldSource): boolean {
    if (!(other instanceof SingleLock) || other.core !== this.core || other.name !== this.name) return false;
    const { kind, weight, owner } = other.spec;
    return kind === this.spec.kind && weight === this.spec.weight && owner === this.spec.owner;
  }

  relationTo({ lock }: LockHold): 'reenters' | 'competes' | undefined {
    const { core, spec } = this;
    if (lock.core.backend.address !== core.backend.address || lock.spec.kind !== spec.kind) return undefined;
    return lock.core === core && this.reentrant && this.followsCaller ? 'reenters' : 'competes';
  }

  findSelfWait(inside: Inside): SelfWait | undefined {
    const { weight, permits, owner } = this.spec;
    const holds = inside.get(this.name)?.filter((hold) => this.relationTo(hold)) ?? [];
    const reentered = holds.filter((hold) => this.relationTo(hold) === 'reenters');
    if (reentered.length > 0) {
      if (weight || reentered.some((hold) => hold.exclusive)) return undefined;
      return { reason: 'a reader cannot upgrade. Release the read lock first, or start as a writer.', certain: true };
    }
    // A fixed lease ends by itself.
    const lasting = holds.filter((hold) => hold.owner.renewed);
    const certain = owner === undefined && lasting.every((hold) => hold.lock.core === this.core);
    if (permits) {
      const wanted = lasting.reduce((sum, hold) => sum + (hold.lock.spec.weight ?? 0), weight ?? 0);
      const reason = `the caller would need ${wanted} of its ${permits} permits at once. Take them in one call, or release first.`;
      return wanted > permits ? { reason, certain } : undefined;
    }
    if (!lasting.some((hold) => hold.exclusive || !weight)) return undefined;
    const how = certain ? 'and it is not reentrant' : 'through another client or owner';
    const fix = certain ? 'Release it first' : 'Use the same client and owner';
    const reason = `the caller holds it already, ${how}. ${fix}, or start this call with client.detached() if the hold is released elsewhere.`;
    return { reason, certain };
  }

  owners(): Owner[] {
    const owner = this.core.findLease(this.name)?.owner as Owner | undefined;
    return owner ? [owner] : [];
  }

  acquire(options: AcquireOptions, inside: Inside | undefined, callback: Callback<BaseHold>): Cancellable | undefined {
    const outer = inside?.get(this.name)?.filter((hold) => this.relationTo(hold) === 'reenters' && hold.isValid());
    // A task has a lock through one owner, unless it read twice side by side.
    const owner = outer?.find((hold) => hold.exclusive || this.spec.weight)?.owner;
    if (!outer || !owner) return this.request(options, callback);
    const own = outer.filter((hold) => hold.owner === owner);
    return owner.reenter(this, own, options, callback);
  }

  request(options: AcquireOptions, callback: Callback<BaseHold>): Cancellable {
    if (this.queues || options.until <= options.startedAt) {
      return this.core.acquire(this.spec, options, new (this.spec.owner ? NamedOwner : Owner)(this, callback));
    }
    return inRounds(this.monitor.scheduler, options, callback, async (round) => {
      const [outcome] = await round.takeEach([this], { ...options, until: options.startedAt }, undefined);
      if (outcome && 'error' in outcome) throw outcome.error;
      return outcome?.hold;
    });
  }

  override newCondition(name = 'default'): Condition {
    if (this.spec.weight || !this.queues || !this.followsCaller) return super.newCondition();
    return new LockCondition(this, checkName(name, 'condition name'));
  }

  async isLocked(): Promise<boolean> {
    // Two are enough to see both sides: a named owner may read beside its own write.
    return (await this.holders(2, this.readsInsideWrite())).length > 0;
  }

  async remainTimeToLive(): Promise<number> {
    const holders = await this.holders(undefined, this.readsInsideWrite());
    return holders.reduce((longest, { timeLeft }) => Math.max(longest, timeLeft), -2);
  }

  async forceUnlock(): Promise<boolean> {
    const holders = await this.holders(undefined, false);
    await Promise.all(holders.map((holder) => this.evict(holder)));
    return holders.length > 0;
  }

  /** Names the hold that it means, so that a copy which runs late cannot end a newer one. */
  protected async evict({ id }: HolderState): Promise<void> {
    if (id === '') {
      throw new KeyClashError(this.name, 'its value was not set by Baton, and may be data. Delete the key yourself.');
    }
    await this.core.call(specOf(this.name), { verb: 'evict' }, id);
  }

  /** The backend never hears of a read inside a write, and shows only the writer. */
  private readsInsideWrite(): boolean {
    return this.owners().some((owner) => owner.reads && !owner.lease.terms.named);
  }

  /** A side of a read-write lock sees only its own side, unless it asks for `bothSides`. */
  private async holders(most: number | undefined, bothSides: boolean): Promise<readonly HolderState[]> {
    const { spec } = this;
    const { holders } = await this.core.query(spec, { verb: 'inspect', full: false, most });
    return holders.filter(({ weight }) => !spec.readWrite || weight === spec.weight || (bothSides && !weight));
  }
}

limitLockArguments(SingleLock);
