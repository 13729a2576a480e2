import { Heap, type HeapItem } from '../support/heap.js';
import { NEVER, now } from '../support/time.js';

/** The timer wakes at least this often while anything is due, so that it can tell when the process was stalled. */
const LONGEST_SLEEP = 250;
/** Alarms rung in one turn of the event loop. */
const MOST_PER_TURN = 256;

/** Something that wants to be woken. */
export interface Alarm extends HeapItem {
  ring(time: number): void;
}

/** The client's one timer: a heap of alarms, so that no request or hold needs a timer of its own. */
export class Scheduler {
  /** The total time for which the process could not have read a reply. It is not held against Redis. */
  stalledFor = 0;
  readonly #heap = new Heap<Alarm>();
  #timer: NodeJS.Timeout | undefined;
  #wakeAt = NEVER;
  #stopped = false;

  /** Sets or moves an alarm. `NEVER` clears it. */
  set(alarm: Alarm, dueAt: number): void {
    if (dueAt === NEVER) {
      this.clear(alarm);
      return;
    }
    this.#heap.set(alarm, dueAt);
    if (dueAt < this.#wakeAt) this.#sleepUntil(dueAt);
  }

  clear(alarm: Alarm): void {
    this.#heap.remove(alarm);
  }

  dueAt(alarm: Alarm | undefined): number {
    return (alarm && this.#heap.keyOf(alarm)) ?? NEVER;
  }

  at(dueAt: number, ring: () => void): Alarm {
    const alarm = { position: -1, ring };
    this.set(alarm, dueAt);
    return alarm;
  }

  /** Lets the process exit. An alarm that is set later rings only if something else keeps it running. */
  stop(): void {
    this.#stopped = true;
    while (this.#heap.first) this.clear(this.#heap.first);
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
      const alarm = this.#heap.first;
      const dueAt = this.dueAt(alarm);
      if (!alarm || dueAt > time) {
        this.#wakeAt = NEVER;
        if (alarm) this.#sleepUntil(dueAt);
        return;
      }
      this.clear(alarm);
      alarm.ring(time);
    }
    setImmediate(this.#ringDue);
  };
}
