import { specOf } from '../core/spec.js';
import { type Answer, Attempt } from '../ownership/attempt.js';
import type { Hold } from '../ownership/hold.js';
import { checkCount, refuseSurplus } from '../support/checks.js';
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

  acquire(...given: unknown[]): Promise<Hold> {
    return this.#attempt('acquire', 'hold', given, NEVER);
  }

  tryAcquire(...given: unknown[]): Promise<Hold | null> {
    return this.#attempt('tryAcquire', 'nullable', given, 0);
  }

  async withPermits<Result>(
    count: number,
    fn: (hold: Hold) => Result,
    options?: AcquireOptions,
    ...surplus: unknown[]
  ): Promise<Awaited<Result>> {
    refuseSurplus('withPermits', surplus);
    return await this.#some(count).withLock(fn, options);
  }

  async availablePermits(...surplus: unknown[]): Promise<number> {
    refuseSurplus('availablePermits', surplus);
    const { core, spec } = this.#latest;
    return this.permits - (await core.query(spec, { verb: 'inspect', full: false, most: 0 })).used;
  }

  async #attempt<Value>(method: string, answer: Answer, given: unknown[], defaultWait: number): Promise<Value> {
    const isOptionsFirst = typeof given[0] === 'object' && given[1] === undefined;
    const [count = 1, options, ...surplus] = isOptionsFirst ? [1, ...given] : given;
    refuseSurplus(method, surplus);
    return await new Attempt(this.#some(count), answer).start<Value>(() => readOptions(options, defaultWait));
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
