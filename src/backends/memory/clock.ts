// The clock of a memory store. It follows `Date` and `setTimeout`, the two things that every kind of fake timers
// replaces, and looks them up at each use.

import { type Clock, inBackground, type Timer } from '../../core/clock.js';
import { NEVER } from '../../support/time.js';
import { soon } from './soon.js';

let lastDate = Date;
let lastReading = Date.now();
let elapsed = lastReading;

/** Follows `Date` forwards only. No time passes when fake timers are switched on or off. */
function readTime(): number {
  const reading = Date.now();
  if (Date === lastDate && reading > lastReading) elapsed += reading - lastReading;
  lastDate = Date;
  lastReading = reading;
  return elapsed;
}

interface Entry {
  readonly dueAt: number;
  readonly callback: () => void;
  keepsAlive: boolean;
}

/**
 * Fake timers may skip minutes in one synchronous call. This clock then goes through those minutes timer by timer,
 * so that renewals are sent and answered on time. A timer without delay runs as a microtask.
 */
export class MemoryClock implements Clock {
  readonly random = Math.random;
  /** A few for each client. */
  readonly #timers = new Set<Entry>();
  #time = readTime();
  #running = false;
  #runQueued = false;
  #timeout: NodeJS.Timeout | undefined;
  #setWith: unknown;

  readonly now = (): number => {
    if (!this.#running) this.#time = readTime();
    return this.#time;
  };

  setTimer(callback: () => void, delay: number): Timer {
    const entry = { dueAt: this.now() + Math.ceil(delay), callback, keepsAlive: true };
    this.#timers.add(entry);
    this.#plan();
    return {
      cancel: () => {
        if (this.#timers.delete(entry)) this.#plan();
      },
      keepAlive: (keep) => {
        entry.keepsAlive = keep;
        this.#plan();
      },
    };
  }

  #first(): Entry | undefined {
    let first: Entry | undefined;
    for (const entry of this.#timers) if (entry.dueAt < (first?.dueAt ?? NEVER)) first = entry;
    return first;
  }

  #plan(): void {
    if (this.#running || this.#runQueued) return;
    // Another implementation's timer is left to fire, or not: only that implementation could cancel it.
    if (this.#setWith === setTimeout) clearTimeout(this.#timeout);
    this.#timeout = undefined;
    const first = this.#first();
    if (!first) return;
    if (first.dueAt <= this.#time) {
      this.#runQueued = true;
      inBackground(() => soon(this.#runSoon));
    } else {
      this.#setTimeout(first.dueAt);
    }
  }

  #setTimeout(dueAt: number): void {
    const setAt = Date.now();
    const fire = (): void => {
      // A test may have frozen `Date` and left the timers real.
      if (Date.now() === setAt) elapsed = Math.max(readTime(), dueAt);
      this.#run();
    };
    this.#setWith = setTimeout;
    this.#timeout = inBackground(() => setTimeout(fire, Math.max(dueAt - readTime(), 0)));
    // Under jsdom a timer is a number.
    if (![...this.#timers].some((entry) => entry.keepsAlive)) this.#timeout.unref?.();
  }

  readonly #runSoon = (): void => {
    this.#runQueued = false;
    this.#run();
  };

  #run(): void {
    const until = readTime();
    this.#running = true;
    for (let entry = this.#first(); entry && entry.dueAt <= until; entry = this.#first()) {
      this.#timers.delete(entry);
      this.#time = Math.max(this.#time, entry.dueAt);
      entry.callback();
    }
    this.#running = false;
    this.#plan();
  }
}
