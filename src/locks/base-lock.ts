import { NotHeldError } from '../errors.js';
import { currentFrame } from '../ownership/flow.js';
import type { Hold } from '../ownership/hold.js';
import { holdToUnlock, innermostHold, validHolds } from '../ownership/lookup.js';
import { checkPositive } from '../support/checks.js';
import { Acquirable } from './acquirable.js';
import { readLock, readTryLock } from './arguments.js';
import type { Condition } from './condition.js';
import type { Lock } from './lock.js';

/** The `Lock` methods that are the same for every type. */
export abstract class BaseLock extends Acquirable implements Lock {
  abstract isLocked(): Promise<boolean>;
  abstract remainTimeToLive(): Promise<number>;
  abstract forceUnlock(): Promise<boolean>;

  tryLock(wait?: unknown, lease?: unknown, unit?: unknown): Promise<boolean> {
    return this.attempt('boolean', () => readTryLock(wait, lease, unit));
  }

  lock(lease?: unknown, unit?: unknown): Promise<Hold> {
    return this.attempt('hold', () => readLock(lease, unit));
  }

  unlock(): Promise<void> {
    return holdToUnlock(this, currentFrame())?.release() ?? Promise.reject(new NotHeldError(this.name));
  }

  async extend(lease: number): Promise<void> {
    checkPositive(lease, 'lease');
    const hold = holdToUnlock(this, currentFrame());
    if (!hold) throw new NotHeldError(this.name);
    await hold.extend(lease);
  }

  newCondition(_name?: string): Condition {
    throw new TypeError('Only a plain, fair or write lock without a named owner has conditions.');
  }

  isHeld(): boolean {
    return this.currentHold() !== undefined;
  }

  getHoldCount(): number {
    return validHolds(this, currentFrame()).length;
  }

  currentHold(): Hold | undefined {
    const hold = innermostHold(this, currentFrame());
    return !hold || hold.isValid() ? hold : validHolds(this, currentFrame())[0];
  }
}
