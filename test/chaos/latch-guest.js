import { ok } from 'node:assert/strict';
import { clock, PASSED } from './history.js';
import { isOutage } from './holding.js';
import { randomStream } from './random.js';
import { LATCH_COUNT, LEASE, latchNameOf } from './settings.js';

/** One client's part in the rounds of latch-host.js. */
export class LatchGuest {
  #methods = {
    set: async (latch) => ok(await latch.trySetCount(LATCH_COUNT), 'a new latch had a count already'),
    countDown: (latch) => latch.countDown(),
    delete: (latch) => latch.delete(),
    wait: (latch, round) => void this.#wait(latch, round),
  };

  constructor({ client, history, waits, seat, surprise, seed }) {
    Object.assign(this, { client, history, waits, seat, surprise, random: randomStream(seed, 'latches') });
  }

  /** Resolves to true if the call is known to have been carried out. */
  async call({ method, round }) {
    try {
      await this.#methods[method](this.client.getCountDownLatch(latchNameOf(round)), round);
      return true;
    } catch (error) {
      if (!isOutage(error)) this.surprise(error);
    }
  }

  async #wait(latch, round) {
    const wait = this.random.chance(0.3) ? this.random.pick([0, 20, LEASE]) : undefined;
    const mark = this.waits.open();
    let served = true;
    try {
      if (await latch.await({ wait })) this.history.write(PASSED, { seat: this.seat, to: clock(), mark: round });
      else ok(wait !== undefined, 'an unbounded wait for a latch timed out');
    } catch (error) {
      if (wait === undefined || !isOutage(error)) {
        served = false;
        this.surprise(error);
      }
    }
    this.waits.close(mark, served);
  }
}
