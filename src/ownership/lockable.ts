import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { History } from './history.js';
import type { BaseHold, HoldSource } from './hold.js';
import type { Monitor } from './monitor.js';
import type { LockHold, Owner } from './owner.js';

/** The holds whose holders surely wait for a request, by the name of their lock. */
export type Inside = ReadonlyMap<string, readonly LockHold[]>;

/** Why a request could only be granted once the holder that waits for it has let go. */
export interface SelfWait {
  readonly reason: string;
  /** False if the hold is another client's or owner's, so that a limit on the wait is left to end it. */
  readonly certain: boolean;
}

/** What ownership needs to know of a lock object. */
export interface Lockable extends HoldSource {
  readonly monitor: Monitor;
  readonly history: History;
  /** Whether `lock()` makes its caller the holder. A named owner's holds and permits belong to no function. */
  readonly followsCaller: boolean;
  /** Whether `hold` is on the same lock in the backend, and if so whether a request could re-enter it. */
  relationTo(hold: LockHold): 'reenters' | 'competes' | undefined;
  findSelfWait(inside: Inside): SelfWait | undefined;
  /** The owners in this process that have it. */
  owners(): Owner[];
  /** Re-enters where `inside` allows it, and asks the backend otherwise. It may answer before it returns. */
  acquire(options: AcquireOptions, inside: Inside | undefined, callback: Callback<BaseHold>): Cancellable | undefined;
}
