// A clock for clients on the memory backend, which skips from one timer to the next instead of waiting.
import { AsyncLocalStorage } from 'node:async_hooks';

/** A timer runs outside the async context of the code that set it, as those of the real clock do. */
const inBackground = AsyncLocalStorage.snapshot();

export class VirtualClock {
  #time;
  /** The next one is last. */
  #timers = [];
  #runs = 0;
  #stepQueued = false;

  /** `random` stands in for `Math.random`. `afterStep` is called once a timer and its promises have run. */
  constructor({ start = 1_000_000, random = Math.random, afterStep } = {}) {
    this.#time = start;
    this.random = random;
    this.afterStep = afterStep;
  }

  now = () => this.#time;

  /** The timers that are set, each with its `dueAt` and whether it `keepsAlive`. */
  get timers() {
    return [...this.#timers];
  }

  /** Timers that are due at the same time run in the order in which they were set. */
  setTimer(callback, delay) {
    const timers = this.#timers;
    const timer = {
      dueAt: this.#time + delay,
      callback,
      keepsAlive: true,
      cancel() {
        const index = timers.lastIndexOf(timer);
        if (index >= 0) timers.splice(index, 1);
      },
      keepAlive(keep) {
        timer.keepsAlive = keep;
      },
    };
    timers.splice(timers.findLastIndex(({ dueAt }) => dueAt > timer.dueAt) + 1, 0, timer);
    this.#queueStep();
    return timer;
  }

  sleep = (duration) => new Promise((resolve) => this.setTimer(resolve, duration));

  /** Lets time pass with no timer running, as a long computation or a garbage collection would. */
  stall(duration) {
    this.#time += duration;
  }

  /**
   * Lets time pass until `task()` settles, and settles as that does. Time moves whenever no promise is ready to go
   * on, so the task must wait for nothing real, such as a socket or Node's own timers.
   */
  async run(task) {
    this.#runs++;
    this.#queueStep();
    try {
      return await task();
    } finally {
      this.#runs--;
    }
  }

  #queueStep() {
    if (this.#stepQueued || this.#runs === 0) return;
    this.#stepQueued = true;
    inBackground(setImmediate, this.#step);
  }

  #step = () => {
    this.#stepQueued = false;
    this.afterStep?.();
    const timer = this.#runs > 0 ? this.#timers.pop() : undefined;
    if (!timer) return;
    this.#time = Math.max(this.#time, timer.dueAt);
    this.#queueStep();
    timer.callback();
  };
}
