import { inParallel, sleep, until } from '../support/waiting.js';
import { COUNTED, clock } from './history.js';
import { randomStream } from './random.js';
import { COMMAND_TIMEOUT, LATCH_COUNT } from './settings.js';

const LANES = 3;

/**
 * Has the clients set, await and count down one new latch after another. It runs beside the nemesis and is never
 * killed, so no attempt is missing from the history and no latch is left half counted.
 */
export class LatchHost {
  #rounds = 0;
  #lanes;
  #finishing = false;
  /** Latches that may or may not have been set, and when that was given up on. */
  #doubtful = [];

  constructor({ seats, history, seed, surprises }) {
    Object.assign(this, { seats, history, seed, surprises });
  }

  start() {
    this.#lanes = inParallel(LANES, async (lane) => {
      const random = randomStream(this.seed, 'latches', lane);
      while (!this.#finishing) await this.#play(++this.#rounds, random);
    }).catch((error) => this.#report(error));
  }

  /** Resolves once every latch is open. */
  async finish() {
    this.#finishing = true;
    await this.#lanes;
    await Promise.all(this.#doubtful.map((latch) => this.#discard(latch))).catch((error) => this.#report(error));
  }

  async #play(round, random) {
    await sleep(random.between(5, 40));
    const setter = random.pick(this.seats);
    if (!setter.isPlaying) return;
    if (!(await setter.useLatch('set', round))) return this.#doubtful.push({ round, since: clock() });

    let confirmed = 0;
    await until(async () => {
      // Waiters join at every count, and have time to slip through if the last countDown counted twice.
      for (const seat of this.seats) if (random.chance(0.4)) seat.useLatch('wait', round);
      await sleep(random.between(2, 20));
      const seat = random.pick(this.seats);
      if (!seat.isPlaying) return false;
      this.history.write(COUNTED, { seat: seat.number, from: clock(), mark: round });
      // One that failed may have counted too, but only those that resolved are sure to open the latch.
      if (await seat.useLatch('countDown', round)) confirmed++;
      return confirmed === LATCH_COUNT;
    }, 60_000);
  }

  async #discard({ round, since }) {
    // A copy of the call that sets it may still be on its way.
    await sleep(Math.max(0, since + 2 * COMMAND_TIMEOUT - clock()));
    await until(() => this.seats[round % this.seats.length].useLatch('delete', round));
  }

  #report(error) {
    this.surprises.push(`the latches were cut short: ${error.stack}`);
  }
}
