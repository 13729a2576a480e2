import { clock, HELD } from './history.js';

/** Records how long one grant was seen to be valid. Its slices meet end to end and never overlap. */
export class Witness {
  #history;
  #subject;
  #resources;
  #since;
  #counted = false;

  constructor(history, { seat, type, resources }, grantedAt) {
    this.#history = history;
    this.#subject = { seat, type: type.index };
    this.#resources = resources;
    this.#since = grantedAt;
    this.weight = type.weight;
  }

  /** Whether `hold` is valid. The clock is read first: the process may be frozen between any two lines. */
  see(hold) {
    const to = clock();
    if (!hold.isValid()) return false;
    const { seat, type } = this.#subject;
    for (const resource of this.#resources) {
      const grant = !this.#counted;
      this.#history.write(HELD, { seat, type, grant, resource, weight: this.weight, from: this.#since, to });
      this.#counted = true;
    }
    this.#since = to;
    return true;
  }
}
