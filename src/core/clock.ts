import { AsyncResource } from 'node:async_hooks';
// These are the real ones even where a test runner has replaced the globals. Redis's leases run on real time.
import { clearImmediate, clearTimeout, setImmediate, setTimeout } from 'node:timers';
import { now } from '../support/time.js';

/** A timer that has been set. */
export interface Timer {
  cancel(): void;
  /** For a clock whose timers keep the process running, as a new one then does: whether this one still has to. */
  keepAlive?(keep: boolean): void;
}

/** Everything that makes two runs of a client differ, so that a test can supply its own. */
export interface Clock {
  /** Milliseconds that never run backwards. */
  readonly now: () => number;
  /** Calls `callback` after `delay` ms, which may be a fraction. With 0, in the next turn of the event loop. */
  setTimer(callback: () => void, delay: number): Timer;
  /** From 0 up to 1, for the jitter of pauses. */
  readonly random: () => number;
}

export const { nextTick } = process;

const atImport = new AsyncResource('Baton');

/** Starts background work outside the async context of whichever caller happened to need it first. */
export function inBackground<Result>(start: () => Result): Result {
  return atImport.runInAsyncScope(start);
}

/** The monotonic clock. The wall clock is used for nothing. */
export const systemClock: Clock = {
  now,
  random: Math.random,
  setTimer(callback, delay) {
    if (delay === 0) {
      const immediate = inBackground(() => setImmediate(callback));
      return { cancel: () => clearImmediate(immediate) };
    }
    // It is the connections that keep the process running.
    const timeout = inBackground(() => setTimeout(callback, Math.ceil(delay))).unref();
    return { cancel: () => clearTimeout(timeout) };
  },
};
