import type { Claim } from '../engine/claim.js';
import { signal } from '../engine/queries.js';
import { NotHeldError } from '../errors.js';
import { LockHold } from '../ownership/lock-hold.js';
import { Sleep } from '../ownership/sleep.js';
import { readAwait } from './arguments.js';
import type { Lock, WaitOptions } from './lock.js';
import type { TimeUnit } from './time-unit.js';
import { traceWait } from './tracing.js';

/** Java's `Condition`, across processes. Each method needs the calling flow to hold the lock. */
export interface Condition {
  /**
   * Gives up every level of the hold until a signal comes or `wait` has passed, and has them all back when it
   * returns. False if the time ran out. As in Java it may wake for no reason, so call it in a loop.
   *
   * @example
   * while (await isEmpty()) await notEmpty.await();
   */
  await(wait?: number, unit?: TimeUnit): Promise<boolean>;
  /** The same. An aborted wait rejects once it has the lock back. */
  await(options: WaitOptions): Promise<boolean>;
  /** Wakes the longest waiter, which goes on once it is granted the lock. */
  signal(): Promise<void>;
  /** Wakes every waiter. */
  signalAll(): Promise<void>;
}

export class LockCondition implements Condition {
  readonly #lock: Lock;
  readonly #claim: Claim;
  readonly #name: string;

  constructor(lock: Lock, claim: Claim, name: string) {
    this.#lock = lock;
    this.#claim = claim;
    this.#name = name;
  }

  await(wait?: unknown, unit?: unknown): Promise<boolean> {
    return traceWait(this.#claim.name, () => this.#sleep(wait, unit));
  }

  #sleep(wait: unknown, unit: unknown): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const wish = readAwait(wait, unit);
      const hold = this.#hold();
      wish.signal?.throwIfAborted();
      new Sleep(hold, this.#claim, this.#name, wish, resolve, reject);
    });
  }

  async signal(): Promise<void> {
    await signal(this.#hold().lock.engine, this.#claim, this.#name, false);
  }

  async signalAll(): Promise<void> {
    await signal(this.#hold().lock.engine, this.#claim, this.#name, true);
  }

  #hold(): LockHold {
    const hold = this.#lock.currentHold();
    if (hold instanceof LockHold) return hold;
    throw new NotHeldError(this.#claim.name);
  }
}
