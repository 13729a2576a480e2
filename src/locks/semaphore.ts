import { specOf } from '../core/spec.js';
import { type Answer, Attempt } from '../ownership/attempt.js';
import type { Hold } from '../ownership/hold.js';
import { checkCount, limitArguments } from '../support/checks.js';
import { NEVER } from '../support/time.js';
import { readOptions } from './arguments.js';
import type { Context } from './context.js';
import type { AcquireOptions } from './lock.js';
import { SingleLock } from './single-lock.js';

/** A number of permits, handed out in arrival order. They are leased and renewed like locks, and not reentrant. */
export interface Semaphore {
  /** The semaphore's name. */
  readonly name: string;
  /** How many permits it has. Everyone who uses the name at one time must agree on this. */
  readonly permits: number;
  /** Waits for `count` permits, 1 by default. Rejects with `LockTimeoutError` if `options.wait` runs out. */
  acquire(count?: number, options?: AcquireOptions): Promise<Hold>;
  /** Waits for one permit. */
  acquire(options: AcquireOptions): Promise<Hold>;
  /** Takes `count` permits, 1 by default, if they come free within `options.wait`. Null if others have them. */
  tryAcquire(count?: number, options?: AcquireOptions): Promise<Hold | null>;
  /** Takes one permit if it comes free within `options.wait`. */
  tryAcquire(options: AcquireOptions): Promise<Hold | null>;
  /**
   * Runs `fn` with `count` permits and always gives them back.
   *
   * @example
   * await client.getSemaphore('crawler', 10).withPermits(1, () => fetch(url));
   */
  withPermits<Result>(count: number, fn: (hold: Hold) => Result, options?: AcquireOptions): Promise<Awaited<Result>>;
  /** Asks Redis how many permits nobody holds. */
  availablePermits(): Promise<number>;
}

export class PermitPool implements Semaphore {
  readonly permits: number;
  readonly #context: Context;
  /** The lock that stands for the number of permits that was last asked for. */
  #latest: SingleLock;

  constructor(
    context: Context,
    readonly name: string,
    permits: number,
  ) {
    this.permits = checkCount(permits, 'permits', 1);
    this.#context = context;
    this.#latest = this.#lockOf(1);
  }

  acquire(count?: unknown, options?: unknown): Promise<Hold> {
    return this.#attempt('hold', count, options, NEVER);
  }

  tryAcquire(count?: unknown, options?: unknown): Promise<Hold | null> {
    return this.#attempt('nullable', count, options, 0);
  }

  async withPermits<Result>(
    count: number,
    fn: (hold: Hold) => Result,
    options?: AcquireOptions,
  ): Promise<Awaited<Result>> {
    return await this.#some(count).withLock(fn, options);
  }

  async availablePermits(): Promise<number> {
    const { core, spec } = this.#latest;
    return this.permits - (await core.query(spec, { verb: 'inspect', full: false, most: 0 })).used;
  }

  async #attempt<Value>(answer: Answer, first: unknown, second: unknown, defaultWait: number): Promise<Value> {
    const [count = 1, options] = typeof first === 'object' && second === undefined ? [1, first] : [first, second];
    return await new Attempt(this.#some(count), answer).start<Value>(() => readOptions(options, defaultWait), []);
  }

  #some(count: unknown): SingleLock {
    if (count !== this.#latest.spec.weight) {
      this.#latest = this.#lockOf(checkCount(count, 'The number of permits to take', 1, this.permits));
    }
    return this.#latest;
  }

  #lockOf(weight: number): SingleLock {
    const spec = specOf(this.name, { kind: 'semaphore', permits: this.permits, weight, fair: true });
    return new SingleLock(this.#context, spec, false);
  }
}

limitArguments(PermitPool, { acquire: 2, tryAcquire: 2, withPermits: 3, availablePermits: 0 });
