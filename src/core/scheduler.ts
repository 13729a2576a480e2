import { Heap, type HeapItem } from '../support/heap.js';
import { NEVER } from '../support/time.js';
import type { Clock, Timer } from './clock.js';

/** The timer wakes at least this often while a caller waits, so that it can tell when the process was stalled. */
const LONGEST_SLEEP = 250;
/** The longest delay that a timer takes. */
const LONGEST_DELAY = 2 ** 31 - 1;
/** About as many alarms as ring in a ms. */
const ALARMS_PER_MS = 256;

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
  /**
   * Alarms that are not due before the timer wakes, in no order, with their times. Most are cleared before that, and
   * so never pay for the heap. The one at index `i` has the position `-2 - i`.
   */
  readonly #later: Alarm[] = [];
  readonly #laterAt: number[] = [];
  #timer: Timer | undefined;
  #wakeAt = NEVER;
  #sleepsLong = false;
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
    if (alarm.position !== -1) this.clear(alarm);
    alarm.position = -1 - this.#later.push(alarm);
    this.#laterAt.push(dueAt);
    const isFirstAwaited = !alarm.background && this.#awaited++ === 0;
    if (dueAt < this.#wakeAt || (isFirstAwaited && this.#sleepsLong)) this.#sleep();
    else if (isFirstAwaited) this.#timer?.keepAlive?.(true);
  }

  clear(alarm: Alarm): void {
    const { position } = alarm;
    if (position === -1) return;
    if (position >= 0) {
      this.#heap.remove(alarm);
    } else {
      const last = this.#later.pop() as Alarm;
      const dueAt = this.#laterAt.pop() as number;
      if (last !== alarm) {
        this.#later[-2 - position] = last;
        this.#laterAt[-2 - position] = dueAt;
        last.position = position;
      }
      alarm.position = -1;
    }
    if (!alarm.background && --this.#awaited === 0) this.#timer?.keepAlive?.(false);
  }

  dueAt(alarm: Alarm): number {
    return (alarm.position < -1 ? this.#laterAt[-2 - alarm.position] : this.#heap.keyOf(alarm)) ?? NEVER;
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
    for (let alarm = this.#first(); alarm; alarm = this.#first()) {
      this.clear(alarm);
      if (alarm.mustRing) alarm.ring(this.now());
    }
    this.#sleep();
  }

  #first(): Alarm | undefined {
    for (let alarm = this.#later.pop(); alarm; alarm = this.#later.pop()) {
      alarm.position = -1;
      this.#heap.set(alarm, this.#laterAt.pop() as number);
    }
    return this.#heap.first;
  }

  #sleep(): void {
    const first = this.#first();
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#wakeAt = NEVER;
    if (!first) return;
    const time = this.now();
    const delay = Math.min(Math.max(this.dueAt(first) - time, 0), this.#awaited > 0 ? LONGEST_SLEEP : LONGEST_DELAY);
    this.#wakeAt = time + delay;
    this.#sleepsLong = delay > LONGEST_SLEEP;
    this.#timer = this.clock.setTimer(this.#wake, delay);
    if (this.#awaited === 0) this.#timer.keepAlive?.(false);
  }

  readonly #wake = (): void => {
    const time = this.now();
    const late = time - this.#wakeAt;
    if (late > LONGEST_SLEEP) this.stalledFor += late;
    // Alarms that are set meanwhile need no timer of their own.
    this.#wakeAt = Number.NEGATIVE_INFINITY;
    this.#sleepsLong = false;
    // Alarms get about as much of a turn as other work took, so that neither starves the other.
    const most = ALARMS_PER_MS * Math.max(late, 1);
    for (let rung = 0; rung < most; rung++) {
      const alarm = this.#first();
      if (!alarm || this.dueAt(alarm) > time) break;
      this.clear(alarm);
      alarm.ring(time);
    }
    this.#sleep();
  };
}
