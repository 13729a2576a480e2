import { NEVER, now } from '../support/time.js';

/** The timer wakes at least this often while anything is due, so that it can tell when the process was stalled. */
const LONGEST_SLEEP = 250;
/** Alarms rung in one turn of the event loop. */
const MOST_PER_TURN = 1024;

/** Something that wants to be woken. The scheduler owns both fields. */
export interface Alarm {
  dueAt: number;
  /** Its place in the heap, or -1. */
  position: number;
  ring(time: number): void;
}

/** The client's one timer: a binary heap of alarms, so that no request or hold needs a timer of its own. */
export class Scheduler {
  /** The total time for which the process could not have read a reply. It is not held against Redis. */
  stalledFor = 0;
  readonly #heap: Alarm[] = [];
  #timer: NodeJS.Timeout | undefined;
  #wakeAt = NEVER;
  #stopped = false;

  /** Sets or moves an alarm. `NEVER` clears it. */
  set(alarm: Alarm, dueAt: number): void {
    if (dueAt === NEVER) {
      this.clear(alarm);
      return;
    }
    alarm.dueAt = dueAt;
    this.#settle(alarm, alarm.position < 0 ? this.#heap.length : alarm.position);
    if (dueAt < this.#wakeAt) this.#sleepUntil(dueAt);
  }

  clear(alarm: Alarm): void {
    const { position } = alarm;
    if (position < 0) return;
    alarm.position = -1;
    alarm.dueAt = NEVER;
    const last = this.#heap.pop() as Alarm;
    if (last !== alarm) this.#settle(last, position);
  }

  at(dueAt: number, ring: () => void): Alarm {
    const alarm = { dueAt, position: -1, ring };
    this.set(alarm, dueAt);
    return alarm;
  }

  /** Lets the process exit. An alarm that is set later rings only if something else keeps it running. */
  stop(): void {
    this.#stopped = true;
    while (this.#heap[0]) this.clear(this.#heap[0]);
    clearTimeout(this.#timer);
    this.#wakeAt = NEVER;
  }

  #sleepUntil(dueAt: number): void {
    const time = now();
    const delay = Math.min(Math.max(dueAt - time, 0), LONGEST_SLEEP);
    this.#wakeAt = time + delay;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#wake, Math.ceil(delay));
    if (this.#stopped) this.#timer.unref();
  }

  readonly #wake = (): void => {
    const late = now() - this.#wakeAt;
    if (late > LONGEST_SLEEP) this.stalledFor += late;
    this.#wakeAt = Number.NEGATIVE_INFINITY;
    this.#ringDue();
  };

  readonly #ringDue = (): void => {
    const time = now();
    for (let rung = 0; rung < MOST_PER_TURN; rung++) {
      const alarm = this.#heap[0];
      if (!alarm || alarm.dueAt > time) {
        this.#wakeAt = NEVER;
        if (alarm) this.#sleepUntil(alarm.dueAt);
        return;
      }
      this.clear(alarm);
      alarm.ring(time);
    }
    setImmediate(this.#ringDue);
  };

  /** Moves `alarm` up or down from the hole at `start` to where it belongs. */
  #settle(alarm: Alarm, start: number): void {
    const heap = this.#heap;
    let hole = start;
    while (hole > 0) {
      const parent = heap[(hole - 1) >> 1] as Alarm;
      if (parent.dueAt <= alarm.dueAt) break;
      hole = this.#move(parent, hole);
    }
    for (let left = 2 * hole + 1; left < heap.length; left = 2 * hole + 1) {
      let child = heap[left] as Alarm;
      if (left + 1 < heap.length && (heap[left + 1] as Alarm).dueAt < child.dueAt) child = heap[left + 1] as Alarm;
      if (child.dueAt >= alarm.dueAt) break;
      hole = this.#move(child, hole);
    }
    this.#move(alarm, hole);
  }

  /** Returns the position that `alarm` left. */
  #move(alarm: Alarm, to: number): number {
    const from = alarm.position;
    this.#heap[to] = alarm;
    alarm.position = to;
    return from;
  }
}
