import { Heap, type HeapItem } from '../support/heap.js';
import { NEVER } from '../support/time.js';
import type { Clock, Timer } from './clock.js';

/** The timer wakes at least this often while a caller waits, so that it can tell when the process was stalled. */
const LONGEST_SLEEP = 250;
/** The longest delay that a timer takes. */
const LONGEST_DELAY = 2 ** 31 - 1;
/** Alarms rung in one turn of the event loop. */
const MOST_PER_TURN = 256;

/** Something that wants to be woken. */
export interface Alarm extends HeapItem {
  /** True if no caller waits for it, so that it does not keep the process running. */
  readonly background?: boolean;
  /** True if a caller's promise would never settle without it, so that `reset` rings it early. */
  readonly mustRing?: boolean;
  ring(time: number): void;
}

/** A client's one timer: a heap of alarms, so that no request or lease needs a timer of its own. */
export class Scheduler {
  readonly now: () => number;
  /** The total time for which the process could not have read a reply. It is not held against the backend. */
  stalledFor = 0;
  readonly #heap = new Heap<Alarm>();
  #timer: Timer | undefined;
  #wakeAt = NEVER;
  #awaited = 0;

  constructor(readonly clock: Clock) {
    this.now = clock.now;
  }

  /** Sets or moves an alarm. `NEVER` clears it. */
  set(alarm: Alarm, dueAt: number): void {
    if (dueAt === NEVER) {
      this.clear(alarm);
      return;
    }
    const isFirstAwaited = alarm.position < 0 && !alarm.background && this.#awaited++ === 0;
    this.#heap.set(alarm, dueAt);
    if (dueAt < this.#wakeAt || (isFirstAwaited && this.#wakeAt > this.now() + LONGEST_SLEEP)) this.#sleep();
    else if (isFirstAwaited) this.#timer?.keepAlive?.(true);
  }

  clear(alarm: Alarm): void {
    if (alarm.position < 0) return;
    this.#heap.remove(alarm);
    if (!alarm.background && --this.#awaited === 0) this.#timer?.keepAlive?.(false);
  }

  dueAt(alarm: Alarm): number {
    return this.#heap.keyOf(alarm) ?? NEVER;
  }

  at(dueAt: number, ring: (time: number) => void, background = false): Alarm {
    const alarm = { position: -1, background, ring };
    this.set(alarm, dueAt);
    return alarm;
  }

  /** Like `at`, for a pause in a caller's call. Closing the client ends it early. */
  pauseUntil(dueAt: number, ring: () => void): Alarm {
    const alarm = { position: -1, mustRing: true, ring };
    this.set(alarm, dueAt);
    return alarm;
  }

  /** Drops every alarm. */
  reset(): void {
    for (let alarm = this.#heap.first; alarm; alarm = this.#heap.first) {
      this.clear(alarm);
      if (alarm.mustRing) alarm.ring(this.now());
    }
    this.#sleep();
  }

  #sleep(): void {
    const { first } = this.#heap;
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#wakeAt = NEVER;
    if (!first) return;
    const time = this.now();
    const delay = Math.min(Math.max(this.dueAt(first) - time, 0), this.#awaited > 0 ? LONGEST_SLEEP : LONGEST_DELAY);
    this.#wakeAt = time + delay;
    this.#timer = this.clock.setTimer(this.#wake, delay);
    if (this.#awaited === 0) this.#timer.keepAlive?.(false);
  }

  readonly #wake = (): void => {
    const time = this.now();
    const late = time - this.#wakeAt;
    if (late > LONGEST_SLEEP) this.stalledFor += late;
    // Alarms that are set meanwhile need no timer of their own.
    this.#wakeAt = Number.NEGATIVE_INFINITY;
    for (let rung = 0; rung < MOST_PER_TURN; rung++) {
      const alarm = this.#heap.first;
      if (!alarm || this.dueAt(alarm) > time) break;
      this.clear(alarm);
      alarm.ring(time);
    }
    this.#sleep();
  };
}
