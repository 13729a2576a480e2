import type { FencedHold, Hold } from '../ownership/hold.js';
import type { TimeUnit } from '../support/durations.js';

/** How to acquire. Durations are in milliseconds. */
export interface AcquireOptions {
  /** How long to wait: by default not at all for `tryLock`, and without limit otherwise. */
  wait?: number;
  /** A fixed time after which the hold lapses. Without one, or with 0 or -1, it is renewed until released. */
  lease?: number;
  /** Ends the wait, which then rejects with the signal's reason. It has no effect on a hold. */
  signal?: AbortSignal;
}

/** How to wait at a latch or a condition. */
export interface WaitOptions {
  /** How many ms to wait. Default: without limit. */
  wait?: number;
  /** Ends the wait, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** Options of a lock object. */
export interface LockOptions {
  /** False: the holder cannot take it again. The default is the client's. */
  reentrant?: boolean;
  /** True: each exclusive hold has a `token`, which rises with every grant. */
  fenced?: boolean;
  /** Makes this string the owner, in any task or process. Taking the lock again is then not counted. */
  owner?: string;
}

/** The holds that a lock with these options gives. */
export type HoldFor<Options> = Options extends { fenced: true } ? FencedHold : Hold;

/** A distributed lock. Its holder is the function that took it, not the object, so one object can be shared by a whole program. */
export interface Lock<Held extends Hold = Hold> {
  /** The lock's name. */
  readonly name: string;

  /**
   * Takes the lock if it comes free within `wait`, and holds it for `lease`, or until released if there is none.
   * False only ever means that someone else has it.
   *
   * @example
   * if (await lock.tryLock(500, 10_000)) {
   *   try { await ship(); } finally { await lock.unlock(); }
   * }
   */
  tryLock(wait?: number, lease?: number, unit?: TimeUnit): Promise<boolean>;
  /** Takes the lock if it comes free within `wait`, and renews it until it is released. */
  tryLock(wait: number, unit: TimeUnit): Promise<boolean>;
  /** Takes the lock if it comes free within `options.wait`. */
  tryLock(options: AcquireOptions): Promise<boolean>;

  /**
   * Waits for the lock without limit, riding out outages.
   *
   * @example
   * await using hold = await lock.lock();
   */
  lock(lease?: number, unit?: TimeUnit): Promise<Held>;
  /** Waits for the lock. Rejects with `LockTimeoutError` if `options.wait` runs out. */
  lock(options: AcquireOptions): Promise<Held>;

  /**
   * Runs `fn` under the lock and always releases it. `fn`'s own error wins over any other; a hold lost
   * meanwhile rejects with `LockLostError`.
   *
   * @example
   * await lock.withLock(({ signal }) => ship(signal));
   */
  withLock<Result>(fn: (hold: Held) => Result, options?: AcquireOptions): Promise<Awaited<Result>>;

  /** Gives up the caller's innermost hold. Resolves once the lock is free or has passed on. */
  unlock(): Promise<void>;
  /** Makes the caller's hold last at least `lease` from now. */
  extend(lease: number, unit?: TimeUnit): Promise<void>;

  /** Whether the caller holds the lock, by the local deadline. */
  isHeld(): boolean;
  /** How many times over the caller holds the lock. */
  getHoldCount(): number;
  /** The caller's innermost valid hold. */
  currentHold(): Held | undefined;

  /** Asks Redis whether anyone holds the lock. */
  isLocked(): Promise<boolean>;
  /** Asks Redis in how many ms the lock lapses unless it is renewed; -2 if nobody holds it. */
  remainTimeToLive(): Promise<number>;
  /** Takes the lock from whoever holds it, and tells them. The queue stays. False if nobody held it. */
  forceUnlock(): Promise<boolean>;

  /**
   * A condition of this lock, shared by every process that uses the same `name`. Only for a plain, fair or
   * write lock without a named owner.
   */
  newCondition(name?: string): Condition;
}

/** Many readers or one writer, in strict arrival order. */
export interface ReadWriteLock<Written extends Hold = Hold> {
  /** The lock's name. */
  readonly name: string;
  /** The shared side. A writer may take it too, and downgrades by then releasing the write side. */
  readLock(): Lock;
  /** The exclusive side, which is the same lock as `getLock(name)`. A reader cannot upgrade to it. */
  writeLock(): Lock<Written>;
}

/** Java's `Condition`, across processes. Each method needs its caller to hold the lock. */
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
