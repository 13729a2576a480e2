import { limitArguments } from '../support/checks.js';
import type { Lock, ReadWriteLock } from './lock.js';

/** Two kinds of request to one queue: a reader takes a little of the lock, a writer all of it. */
export class LockPair implements ReadWriteLock {
  readonly name: string;
  readonly #read: Lock;
  readonly #write: Lock;

  constructor(read: Lock, write: Lock) {
    this.#read = read;
    this.#write = write;
    this.name = write.name;
  }

  readLock(): Lock {
    return this.#read;
  }

  writeLock(): Lock {
    return this.#write;
  }
}

limitArguments(LockPair, {}, { readLock: 0, writeLock: 0 });
