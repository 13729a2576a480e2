import { sleep } from '../support/waiting.js';
import { clock, SERVED, WAITED, WAITING } from './history.js';

const PROBE_PERIOD = 10;
const SHORTEST_RECORDED = 100;
const RECORD_PERIOD = 500;

/** One client's open waits, for locks and latches alike. Once the faults are over, each has to be served. */
export class Waits {
  /** What each wait is for and since when. One without a resource is left out of the check for stalls. */
  #open = new Map();
  #count = 0;
  /** The faults are over. */
  isCalm = false;

  constructor(history, seat) {
    Object.assign(this, { history, seat });
    // A wait that never ends, or whose process is killed, must be in the history too.
    setInterval(() => {
      for (const wait of this.#open.values()) this.#recordLength(wait);
    }, RECORD_PERIOD).unref();
  }

  open(type, resource) {
    const mark = ++this.#count;
    this.#open.set(mark, { type, resource, from: clock() });
    if (this.isCalm) this.#recordOpen(mark);
    return mark;
  }

  close(mark, served) {
    this.#recordLength(this.#open.get(mark));
    this.#open.delete(mark);
    if (this.isCalm && served) this.history.write(SERVED, { seat: this.seat, to: clock(), mark });
  }

  /** Resolves once the waits that are open now have ended. The load goes on, so starvation would show. */
  async outlast() {
    this.isCalm = true;
    const open = [...this.#open.keys()];
    for (const mark of open) this.#recordOpen(mark);
    while (open.some((mark) => this.#open.has(mark))) await sleep(PROBE_PERIOD);
  }

  #recordLength(wait) {
    const to = clock();
    if (wait.resource === undefined || to - wait.from < SHORTEST_RECORDED) return;
    this.history.write(WAITED, { ...wait, seat: this.seat, to });
  }

  #recordOpen(mark) {
    this.history.write(WAITING, { seat: this.seat, from: clock(), mark });
  }
}
