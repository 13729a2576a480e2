import { inspect } from 'node:util';
import { NotHeldError } from '../errors.js';
import { checkFunction, checkPositive } from '../support/checks.js';
import { ListNode } from '../support/list.js';
import type { Attempt } from './attempt.js';
import { currentFrame, detached, runInFrame } from './flow.js';
import { extend } from './frame.js';
import type { Lockable } from './lockable.js';

/** One successful acquisition. Whoever has it can use it, in any flow. */
export interface Hold extends AsyncDisposable {
  /** The lock's name. */
  readonly name: string;
  /**
   * Aborts with `LockLostError` when the hold is lost, before anyone else can be granted the lock by expiry,
   * and with `ClientClosedError` when the client closes. A normal release does not abort it.
   */
  readonly signal: AbortSignal;
  /** On a fenced lock: a safe integer that rises with every grant. Pass it to the store that the lock guards. */
  readonly token: number | undefined;
  /** Whether the hold still stands. It reads the clock, so it is right even just after a stall. */
  isValid(): boolean;
  /** Gives this hold up. Rejects with `LockLostError` if it had been lost. Calling it again does nothing. */
  release(): Promise<void>;
  /** Makes the hold last at least `lease` ms from now. */
  extend(lease: number): Promise<void>;
  /** Runs `fn` as the holder, wherever this is called from, so that it can re-enter and unlock. */
  run<Result>(fn: (hold: Hold) => Result): Result;
}

/** The hold of a fenced lock. */
export interface FencedHold extends Hold {
  readonly token: number;
}

/** A hold that is made of others. */
export interface Whole extends BaseHold {
  partEnded(part: BaseHold): void;
  partAborted(part: BaseHold, reason: Error): void;
}

const ignore = (): void => {};

/** What every kind of hold shares. */
export abstract class BaseHold extends ListNode<BaseHold> implements Hold {
  attempt: Attempt | undefined = undefined;
  /** The hold of a multi-lock or RedLock that this one is a part of. */
  whole: Whole | undefined = undefined;
  released = false;
  loss: Error | undefined = undefined;
  #releasing: Promise<void> | undefined;
  #reason: Error | undefined;
  #controller: AbortController | undefined;
  #whenEnded: (() => void) | undefined;

  constructor(readonly lock: Lockable) {
    super();
  }

  abstract isValid(): boolean;
  /** This hold, or the part of it on `key`, that passes `test`. */
  abstract find(key: string, test: (hold: BaseHold) => boolean): BaseHold | undefined;
  /** Leaves it to the lease that it has. */
  abstract stopRenewing(): void;
  protected abstract prolong(lease: number): Promise<void>;
  protected abstract giveUp(): Promise<void>;

  get name(): string {
    return this.lock.name;
  }

  get token(): number | undefined {
    return undefined;
  }

  /** The call that took it, or that took the whole which it is a part of. */
  get origin(): Attempt | undefined {
    return this.attempt ?? this.whole?.origin;
  }

  get ended(): boolean {
    return this.released || this.loss !== undefined;
  }

  get signal(): AbortSignal {
    this.isValid();
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.#reason) this.#controller.abort(this.#reason);
    }
    return this.#controller.signal;
  }

  release(): Promise<void> {
    if (this.#releasing) return this.#releasing.catch(ignore);
    this.#releasing = this.giveUp();
    return this.#releasing;
  }

  /** Gives back a hold that was never used, with nobody to tell how that went. */
  discard(): Promise<void> {
    return this.release().catch(ignore);
  }

  async extend(lease: number): Promise<void> {
    const checked = checkPositive(lease, 'lease');
    if (this.released) throw new NotHeldError(this.name);
    await this.prolong(checked);
  }

  run<Result>(fn: (hold: Hold) => Result): Result {
    checkFunction(fn);
    const attempt = this.origin;
    return runInFrame(attempt ? extend(currentFrame(), attempt, true) : currentFrame(), fn, this);
  }

  /** Runs `fn` as the holder and releases, whatever happens. */
  async use<Result>(fn: (hold: Hold) => Result): Promise<Awaited<Result>> {
    let result: Awaited<Result>;
    try {
      result = await this.run(fn);
    } catch (error) {
      await this.release().catch(ignore);
      throw error;
    }
    await this.release();
    return result;
  }

  /** Resolves when it is released, and rejects when it is lost. For one caller only. */
  untilEnded(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#whenEnded = () => (this.loss ? reject(this.loss) : resolve());
      if (this.ended) this.#whenEnded();
    });
  }

  lose(error: Error): void {
    if (this.ended) return;
    this.loss = error;
    this.#whenEnded?.();
    this.whole?.partEnded(this);
    this.#abort(error);
  }

  /** Tells the holder to stop, although the hold still stands. */
  abort(reason: Error): void {
    this.whole?.partAborted(this, reason);
    this.#abort(reason);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }

  toJSON(): object {
    return { name: this.name, valid: this.isValid() };
  }

  [inspect.custom](): object {
    return this.toJSON();
  }

  markReleased(): void {
    this.released = true;
    this.#whenEnded?.();
    this.unlink();
    if (this.attempt) this.attempt.hold = undefined;
    this.whole?.partEnded(this);
  }

  #abort(reason: Error): void {
    if (this.#reason) return;
    this.#reason = reason;
    const controller = this.#controller;
    // Listeners must not run as part of whichever flow happened to notice.
    if (controller) detached(() => controller.abort(reason));
  }
}
