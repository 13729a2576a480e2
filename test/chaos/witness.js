import { clock, HELD } from './history.js';

/** Records how long one grant was seen to be valid. Its slices meet end to end and never overlap. */
export class Witness {
  #history;
  #seat;
  #type;
  #resources;
  #since;
  #counted = false;

  constructor(history, { seat, type, resources }, grantedAt) {
    this.#history = history;
    this.#seat = seat;
    this.#type = type.index;
    this.#resources = resources;
    this.#since = grantedAt;
    this.weight = type.weight;
  }

  /** Whether `hold` is valid. The clock is read first: the process may be frozen between any two lines. */
  see(hold) {
    const to = clock();
    if (!hold.isValid()) return false;
    const [seat, type, weight, from] = [this.#seat, this.#type, this.weight, this.#since];
    for (const resource of this.#resources) {
      this.#history.write(HELD, { seat, type, grant: !this.#counted, resource, weight, from, to, mark: hold.token });
      this.#counted = true;
    }
    this.#since = to;
    return true;
  }
}
