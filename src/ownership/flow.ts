import { promiseHooks } from 'node:v8';
import type { Attempt } from './attempt.js';
import { extend, type Frame } from './frame.js';

// A flow follows the await chain: code that runs after awaiting an attempt's promise has that attempt in its
// frame, and so has every promise that it makes. Timers and I/O callbacks start with no frame at all.
// AsyncLocalStorage cannot do this job: enterWith leaks to the caller, which gives two holders.

const FRAME = Symbol('baton.frame');
const ATTEMPT = Symbol('baton.attempt');

type Tracked<T = unknown> = Promise<T> & { [FRAME]?: Frame; [ATTEMPT]?: Attempt };

let current: Frame | undefined;
let users = 0;
let removeHooks: (() => void) | undefined;

export function currentFrame(): Frame | undefined {
  return current;
}

export function runInFrame<Argument, Result>(
  frame: Frame | undefined,
  fn: (argument: Argument) => Result,
  argument: Argument,
): Result {
  const outer = current;
  current = frame;
  try {
    return fn(argument);
  } finally {
    current = outer;
  }
}

/** Runs `fn` as a new flow, which holds nothing. */
export function detached<Result>(fn: () => Result): Result {
  return runInFrame(undefined, () => fn(), undefined);
}

/** Whoever awaits `promise`, or what its `catch` or `finally` return, has `attempt` on record. */
export function carry<T>(promise: Tracked<T>, attempt: Attempt): Promise<T> {
  promise[ATTEMPT] = attempt;
  // Own methods rather than a subclass, which `await` would wrap in a promise of its own.
  promise.catch = carryingCatch as Promise<T>['catch'];
  promise.finally = carryingFinally as Promise<T>['finally'];
  return promise;
}

function carryingCatch(this: Tracked, handler?: (reason: unknown) => unknown): Promise<unknown> {
  return carry(Promise.prototype.catch.call(this, handler), this[ATTEMPT] as Attempt);
}

function carryingFinally(this: Tracked, handler?: () => void): Promise<unknown> {
  return carry(Promise.prototype.finally.call(this, handler), this[ATTEMPT] as Attempt);
}

/** Follows flows until the returned function is called, and every other caller's too. */
export function trackFlows(): () => void {
  if (users++ === 0) removeHooks = promiseHooks.createHook({ init, before, after }) as () => void;
  return () => {
    if (--users > 0) return;
    removeHooks?.();
    // No `after` will come to clear it.
    current = undefined;
  };
}

function init(promise: Tracked, parent: Tracked | undefined): void {
  const attempt = parent?.[ATTEMPT];
  if (attempt) promise[FRAME] = extend(current, attempt, false);
  else if (current) promise[FRAME] = current;
}

function before(promise: Tracked): void {
  current = promise[FRAME];
}

function after(): void {
  current = undefined;
}
