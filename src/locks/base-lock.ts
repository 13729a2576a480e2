import { inspect } from 'node:util';
import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import { NotHeldError } from '../errors.js';
import { Attempt } from '../ownership/attempt.js';
import type { BaseOwner } from '../ownership/base-owner.js';
import { History } from '../ownership/history.js';
import type { BaseHold, Hold, HoldSource } from '../ownership/hold.js';
import type { Inside, Lockable, SelfWait } from '../ownership/lockable.js';
import type { Monitor } from '../ownership/monitor.js';
import { findOwnHold, releaseOwnHold, validHolds } from '../ownership/own-hold.js';
import type { LockHold } from '../ownership/owner.js';
import { withHold } from '../ownership/with-hold.js';
import { checkFunction, refuseSurplus } from '../support/checks.js';
import { readExtension } from '../support/durations.js';
import { NativePromise } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import { readLock, readOptions, readTryLock } from './arguments.js';
import type { Condition, Lock } from './lock.js';

/** The `Lock` methods, with their arguments checked. A type of lock says how it is taken and asked about. */
export abstract class BaseLock implements Lock, Lockable {
  readonly history = new History();

  constructor(
    readonly monitor: Monitor,
    readonly name: string,
    readonly names: readonly string[],
    readonly followsCaller: boolean,
  ) {}

  abstract sameAs(other: HoldSource): boolean;
  abstract relationTo(hold: LockHold): 'reenters' | 'competes' | undefined;
  abstract findSelfWait(inside: Inside): SelfWait | undefined;
  abstract owners(): BaseOwner[];
  abstract acquire(
    options: AcquireOptions,
    inside: Inside | undefined,
    callback: Callback<BaseHold>,
  ): Cancellable | undefined;
  protected abstract hasHolder(): Promise<boolean>;
  protected abstract timeToLive(): Promise<number>;
  protected abstract evictHolders(): Promise<boolean>;

  tryLock(...given: unknown[]): Promise<boolean> {
    return new Attempt(this, 'boolean').start(() => readTryLock(given));
  }

  lock(...given: unknown[]): Promise<Hold> {
    return new Attempt(this, 'hold').start(() => readLock(given));
  }

  withLock<Result>(fn: (hold: Hold) => Result, options?: unknown, ...surplus: unknown[]): Promise<Awaited<Result>> {
    return withHold(this, fn, () => {
      checkFunction(fn);
      if (surplus.length > 0) refuseSurplus('withLock', surplus);
      return readOptions(options, NEVER);
    });
  }

  unlock(...surplus: unknown[]): Promise<void> {
    try {
      if (surplus.length > 0) refuseSurplus('unlock', surplus);
      return this.releaseOwn();
    } catch (error) {
      return NativePromise.reject(error);
    }
  }

  async extend(lease: unknown, unit?: unknown, ...surplus: unknown[]): Promise<void> {
    await this.extendOwn(readExtension(lease, unit, surplus));
  }

  isHeld(...surplus: unknown[]): boolean {
    refuseSurplus('isHeld', surplus);
    return this.ownHolds(1).length > 0;
  }

  getHoldCount(...surplus: unknown[]): number {
    refuseSurplus('getHoldCount', surplus);
    return this.ownHolds(NEVER).length;
  }

  currentHold(...surplus: unknown[]): Hold | undefined {
    refuseSurplus('currentHold', surplus);
    return this.ownHolds(1)[0];
  }

  async isLocked(...surplus: unknown[]): Promise<boolean> {
    refuseSurplus('isLocked', surplus);
    return await this.hasHolder();
  }

  async remainTimeToLive(...surplus: unknown[]): Promise<number> {
    refuseSurplus('remainTimeToLive', surplus);
    return await this.timeToLive();
  }

  async forceUnlock(...surplus: unknown[]): Promise<boolean> {
    refuseSurplus('forceUnlock', surplus);
    return await this.evictHolders();
  }

  newCondition(..._given: unknown[]): Condition {
    throw new TypeError('Only a plain, fair or write lock without a named owner has conditions.');
  }

  toJSON(): object {
    return { name: this.name };
  }

  [inspect.custom](): object {
    return this.toJSON();
  }

  protected releaseOwn(): Promise<void> {
    return releaseOwnHold(this);
  }

  protected async extendOwn(lease: number): Promise<void> {
    const hold = findOwnHold(this);
    if (!hold) throw new NotHeldError(this.name);
    await hold.extend(lease);
  }

  /** At most `most` of the caller's valid holds, innermost first. */
  protected ownHolds(most: number): BaseHold[] {
    return validHolds(this, most);
  }
}
