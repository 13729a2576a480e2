import { sleep } from '../support/waiting.js';
import { clock, SERVED, WAITING } from './history.js';

const PROBE_PERIOD = 10;

/** One client's open waits, for locks and latches alike. Once the faults are over, each has to be served. */
export class Waits {
  #open = new Set();
  #count = 0;
  #calm = false;

  constructor(history, seat) {
    Object.assign(this, { history, seat });
  }

  open() {
    const mark = ++this.#count;
    this.#open.add(mark);
    if (this.#calm) this.#recordOpen(mark);
    return mark;
  }

  close(mark, served) {
    this.#open.delete(mark);
    if (this.#calm && served) this.history.write(SERVED, { seat: this.seat, to: clock(), mark });
  }

  /** Resolves once the waits that are open now have ended. The load goes on, so starvation would show. */
  async outlast() {
    this.#calm = true;
    const open = [...this.#open];
    for (const mark of open) this.#recordOpen(mark);
    while (open.some((mark) => this.#open.has(mark))) await sleep(PROBE_PERIOD);
  }

  #recordOpen(mark) {
    this.history.write(WAITING, { seat: this.seat, from: clock(), mark });
  }
}
