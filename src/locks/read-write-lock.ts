import type { Lock, ReadWriteLock } from './lock.js';

/** Two claims on one queue: a reader takes a little of the lock, a writer all of it. */
export class LockPair implements ReadWriteLock {
  readonly name: string;
  readonly #read: Lock;
  readonly #write: Lock;

  constructor(sideOf: (pair: LockPair, reads: boolean) => Lock) {
    this.#read = sideOf(this, true);
    this.#write = sideOf(this, false);
    this.name = this.#write.name;
  }

  readLock(): Lock {
    return this.#read;
  }

  writeLock(): Lock {
    return this.#write;
  }
}
