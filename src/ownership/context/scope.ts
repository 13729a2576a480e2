import { AsyncLocalStorage } from 'node:async_hooks';
import type { Held } from './held.js';

const storage = new AsyncLocalStorage<Scope | undefined>();

/**
 * One call of `withLock` or `hold.run`. All code that its function starts can see it, awaited or not, timers and
 * other callbacks included. So being in a scope is a reason to look for proof, and no proof itself.
 */
export class Scope {
  /** Rises while its code runs, as long as someone watches for that. */
  activity = 0;
  readonly outer: Scope | undefined;

  constructor(
    /** Dropped when the scope closes, because a timer may keep the scope for long. */
    public hold: Held | undefined,
    /** The function that awaits the scope's code. Undefined for `hold.run`, whose caller vouches for that. */
    readonly frame: (() => Promise<unknown>) | undefined,
  ) {
    let outer = storage.getStore();
    while (outer && !outer.hold) outer = outer.outer;
    this.outer = outer;
  }

  close(): void {
    this.hold = undefined;
  }
}

export const runInScope: <Argument, Result>(
  scope: Scope,
  fn: (argument: Argument) => Result,
  argument: Argument,
) => Result = storage.run.bind(storage);
export const currentScope: () => Scope | undefined = storage.getStore.bind(storage);

export function outsideScopes<Result>(fn: () => Result): Result {
  return storage.getStore() ? storage.run(undefined, fn) : fn();
}

/** Before Node 24, a storage that is in use slows every promise of the process. The next scope starts it again. */
export function stopScopes(): void {
  storage.disable();
}
