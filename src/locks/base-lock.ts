import { inspect } from 'node:util';
import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import { Attempt } from '../ownership/attempt.js';
import { History } from '../ownership/history.js';
import type { BaseHold, Hold, HoldSource } from '../ownership/hold.js';
import type { Inside, Lockable, SelfWait } from '../ownership/lockable.js';
import type { Monitor } from '../ownership/monitor.js';
import { changeOwnHold, validHolds } from '../ownership/own-hold.js';
import type { LockHold, Owner } from '../ownership/owner.js';
import { withHold } from '../ownership/with-hold.js';
import { limitArguments } from '../support/checks.js';
import { readExtension } from '../support/durations.js';
import { NEVER } from '../support/time.js';
import { readLock, readTryLock, readWithLock } from './arguments.js';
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
  abstract owners(): Owner[];
  abstract acquire(
    options: AcquireOptions,
    inside: Inside | undefined,
    callback: Callback<BaseHold>,
  ): Cancellable | undefined;
  abstract isLocked(): Promise<boolean>;
  abstract remainTimeToLive(): Promise<number>;
  abstract forceUnlock(): Promise<boolean>;

  tryLock(...given: unknown[]): Promise<boolean> {
    return new Attempt(this, 'boolean').start(readTryLock, given);
  }

  lock(...given: unknown[]): Promise<Hold> {
    return new Attempt(this, 'hold').start(readLock, given);
  }

  withLock<Result>(...given: [fn: (hold: Hold) => Result, options?: unknown]): Promise<Awaited<Result>> {
    return withHold(this, given[0], readWithLock, given);
  }

  unlock(): Promise<void> {
    return changeOwnHold(this);
  }

  async extend(lease: unknown, unit?: unknown): Promise<void> {
    await changeOwnHold(this, readExtension(lease, unit));
  }

  isHeld(): boolean {
    return this.currentHold() !== undefined;
  }

  getHoldCount(): number {
    return validHolds(this, NEVER).length;
  }

  currentHold(): Hold | undefined {
    return validHolds(this, 1)[0];
  }

  newCondition(_name?: string): Condition {
    throw new TypeError('Only a plain, fair or write lock without a named owner has conditions.');
  }

  toJSON(): object {
    return { name: this.name };
  }

  [inspect.custom](): object {
    return this.toJSON();
  }
}

/** For each class that has `Lock` methods of its own. Those that take the lock check their arguments in the attempt. */
export function limitLockArguments(type: { readonly prototype: BaseLock }): void {
  const rejecting = { unlock: 0, extend: 2, isLocked: 0, remainTimeToLive: 0, forceUnlock: 0 };
  limitArguments(type, rejecting, { isHeld: 0, getHoldCount: 0, currentHold: 0, newCondition: 1 });
}

limitLockArguments(BaseLock);
