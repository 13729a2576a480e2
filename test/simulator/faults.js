/** Decides what goes wrong in one run. It has a budget, so the faults end and progress can be required. */
export class Faults {
  #random;
  #left;
  #rate;
  #scales;
  #count;

  constructor(random, { commandTimeout, watchdogTimeout }, count) {
    this.#count = count;
    this.#random = random;
    this.#left = random.pick([0, 0, 1, 1, 2, 3, 5, 8]);
    this.#rate = random.pick([0.01, 0.03, 0.1, 0.3]);
    // The longest is above the 5 s after which a silent client's waiters are dropped.
    this.#scales = [20, 20, 100, 100, commandTimeout, commandTimeout, 2 * watchdogTimeout, 7000];
    /** The most that a sound network takes in one direction, in ms. */
    this.longestLatency = random.pick([0.25, 1, 4]);
  }

  /** One of `kinds`, or mostly undefined. */
  draw(kinds, likelihood = 1) {
    if (this.#left === 0 || !this.#random.chance(likelihood * this.#rate)) return undefined;
    this.#left--;
    const kind = this.#random.pick(kinds);
    this.#count(`fault: ${kind}`);
    return kind;
  }

  stop() {
    this.#left = 0;
  }

  /** Times are multiples of 1/16 ms, so that their sums are exact. */
  latency() {
    return this.#random.between(1, 16 * this.longestLatency) / 16;
  }

  duration() {
    return this.#random.between(1, this.#random.pick(this.#scales));
  }
}
