import { type Claim, SHARED } from '../engine/claim.js';
import type { Context } from './context.js';
import type { Lock, ReadWriteLock } from './lock.js';
import { SingleLock } from './single-lock.js';

/** Two claims on one queue: a reader takes a little of the lock, a writer all of it. */
export class LockPair implements ReadWriteLock {
  readonly name: string;
  readonly #read: Lock;
  readonly #write: Lock;

  constructor(context: Context, write: Claim, reentrant: boolean) {
    this.name = write.name;
    this.#read = new SingleLock(context, { ...write, mode: SHARED }, reentrant, this);
    this.#write = new SingleLock(context, write, reentrant, this);
  }

  readLock(): Lock {
    return this.#read;
  }

  writeLock(): Lock {
    return this.#write;
  }
}
