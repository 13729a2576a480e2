import { inspect } from 'node:util';
import { NotHeldError } from '../errors.js';
import { checkFunction, limitArguments } from '../support/checks.js';
import { readExtension, type TimeUnit } from '../support/durations.js';
import { ignore, NativePromise } from '../support/promises.js';
import { outsideContext } from './context/detached.js';
import type { Held } from './context/held.js';
import { runInScope, Scope } from './context/scope.js';

/** One successful acquisition. Whoever has it can use it, from any code. */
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
  /** Makes the hold last at least `lease` from now. */
  extend(lease: number, unit?: TimeUnit): Promise<void>;
  /**
   * Runs `fn` as the holder, wherever this is called from, so that it can re-enter and unlock. Baton takes your
   * word that the holder waits for all that `fn` starts, so wrap no more than the call that needs it.
   */
  run<Result>(fn: (hold: Hold) => Result): Result;
}

/** The hold of a fenced lock. */
export interface FencedHold extends Hold {
  readonly token: number;
}

/** What a hold knows of the lock object that it was taken through. */
export interface HoldSource {
  readonly name: string;
  /** The names of the single locks that it is made of. */
  readonly names: readonly string[];
  /** Whether both stand for the same lock and side on the same client. */
  sameAs(other: HoldSource): boolean;
}

/** The attempt that took a hold, or the hold of the multi-lock or RedLock that it is a part of. */
export interface HoldParent {
  /** Whether the function that took the hold has ended, and no other has taken it over. */
  readonly abandoned: boolean;
  holdEnded(hold: BaseHold): void;
  holdAborted?(hold: BaseHold, reason: Error): void;
}

let lastOrder = 0;

/** What every kind of hold shares. */
export abstract class BaseHold implements Hold, Held {
  /** Rises with every hold, so that of two nested holds the inner one has the higher. */
  readonly order = ++lastOrder;
  // These are written by this class alone.
  parent: HoldParent | undefined = undefined;
  ended = false;
  released = false;
  loss: Error | undefined = undefined;
  private releasing: Promise<void> | undefined = undefined;
  private reason: Error | undefined = undefined;
  private controller: AbortController | undefined = undefined;

  constructor(readonly lock: HoldSource) {}

  abstract isValid(): boolean;
  /** Leaves it to the lease that it has. */
  abstract stopRenewing(): void;
  protected abstract prolong(lease: number): Promise<void>;
  /** Must call `markReleased`. With `unused`, its caller never saw it. */
  protected abstract giveUp(unused: boolean): Promise<void>;

  get name(): string {
    return this.lock.name;
  }

  get token(): number | undefined {
    return undefined;
  }

  get signal(): AbortSignal {
    this.isValid();
    if (!this.controller) {
      this.controller = new AbortController();
      if (this.reason) this.controller.abort(this.reason);
    }
    return this.controller.signal;
  }

  collect(name: string, holds: Held[]): void {
    if (name === this.lock.name) holds.push(this);
  }

  attachTo(parent: HoldParent): void {
    this.parent = parent;
  }

  release(): Promise<void> {
    return this.end();
  }

  /** `release`, without the check of its arguments. */
  end(): Promise<void> {
    if (this.releasing) return this.releasing.catch(ignore);
    this.releasing = this.giveUp(false);
    return this.releasing;
  }

  /** Gives back a hold that was never used, with nobody to tell how that went. */
  discard(): Promise<void> {
    this.releasing ??= this.giveUp(true);
    return this.releasing.catch(ignore);
  }

  async extend(lease: unknown, unit?: unknown): Promise<void> {
    const checked = readExtension(lease, unit);
    if (this.released) throw new NotHeldError(this.name);
    await this.prolong(checked);
  }

  run<Result>(fn: (hold: Hold) => Result): Result {
    checkFunction(fn);
    const scope = new Scope(this, undefined);
    const result = runInScope(scope, fn, this);
    // A function that returns no promise, such as Express's `next`, does not say when its work ends.
    if (!(result instanceof NativePromise)) return result;
    return result.finally(() => scope.close()) as Result;
  }

  lose(error: Error): void {
    if (this.ended) return;
    this.ended = true;
    this.loss = error;
    this.parent?.holdEnded(this);
    this.abortSignal(error);
  }

  /** Tells the holder to stop, although the hold still stands. */
  abort(reason: Error): void {
    this.parent?.holdAborted?.(this, reason);
    this.abortSignal(reason);
  }

  markReleased(): void {
    this.ended = this.released = true;
    this.parent?.holdEnded(this);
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

  static {
    limitArguments(BaseHold, { release: 0, extend: 2 }, { run: 1 });
  }

  private abortSignal(reason: Error): void {
    if (this.reason) return;
    this.reason = reason;
    const { controller } = this;
    // Listeners must not run as part of whichever task happened to notice.
    if (controller) outsideContext(() => controller.abort(reason));
  }
}
