import type { Claim, Terms } from '../engine/claim.js';
import type { Engine } from '../engine/engine.js';
import { survey } from '../engine/queries.js';
import type { Answer, Wish } from '../ownership/attempt.js';
import { FirstHold } from '../ownership/first-hold.js';
import type { Frame } from '../ownership/frame.js';
import type { Hold } from '../ownership/hold.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { checkCount } from '../support/checks.js';
import { NEVER } from '../support/time.js';
import { Acquirable } from './acquirable.js';
import { readOptions } from './arguments.js';
import type { AcquireOptions } from './lock.js';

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

/** A request for some permits. No flow is their owner, so it has no key to be looked up by. */
class Permits extends Acquirable {
  constructor(
    engine: Engine,
    private readonly claim: Claim,
  ) {
    super(engine, claim.name, '');
  }

  sameAs(other: Lockable): boolean {
    return other === this;
  }

  trackFlows(): void {}

  take(terms: Terms, _frame: Frame | undefined, taker: HoldTaker): Abortable {
    return this.engine.acquire(this.claim, terms, new FirstHold(this, 'permits', terms.startedAt, taker));
  }
}

export class PermitPool implements Semaphore {
  readonly name: string;
  readonly permits: number;
  readonly #engine: Engine;
  readonly #claim: Claim;
  #latest: [count: unknown, Permits] | undefined;

  constructor(engine: Engine, claim: Claim, permits: number) {
    this.name = claim.name;
    this.permits = checkCount(permits, 'permits', 1);
    this.#engine = engine;
    this.#claim = { ...claim, mode: claim.mode.with({ kind: 'semaphore', permits }) };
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
    return this.permits - (await survey(this.#engine, this.#claim, 0)).used;
  }

  async #attempt<Value>(answer: Answer, count: unknown, options: unknown, defaultWait: number): Promise<Value> {
    const optionsFirst = typeof count === 'object' && options === undefined;
    const readWish = (): Wish => readOptions(optionsFirst ? count : options, defaultWait);
    return await this.#some(optionsFirst || count === undefined ? 1 : count).attempt<Value>(answer, readWish);
  }

  #some(count: unknown): Permits {
    if (!this.#latest || this.#latest[0] !== count) {
      const mode = this.#claim.mode.with({
        weight: checkCount(count, 'The number of permits to take', 1, this.permits),
      });
      this.#latest = [count, new Permits(this.#engine, { ...this.#claim, mode })];
    }
    return this.#latest[1];
  }
}
