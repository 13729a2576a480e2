import { sleep } from '../support/waiting.js';
import { CLIENT_FAULTS } from './client-faults.js';
import { clock, DISTURBED, EVERY_SEAT, PAUSED } from './history.js';
import { randomStream } from './random.js';
import { COMMAND_TIMEOUT, KEYS, NOTICE } from './settings.js';

/** One client takes all the faults for this long. The others' locks have no excuse to be idle meanwhile. */
const SPELL = 5000;
const REST = 300;
/** A long run has faults to spare, and each kill costs it a client that has warmed up. */
const LONG_RUN_REST = 3500;

/** Strikes clients and servers side by side. One server fault has healed before the next begins. */
export class Nemesis {
  /** How many faults of each kind there have been. */
  counts = {};
  /** One line per fault, to read beside a violation. */
  log = [];
  #serversDone = false;

  /** `keeper`, if there is one, holds locks through each server fault. */
  constructor({ redis, serverFaults, calm, long, seats, keeper, history, seed }) {
    Object.assign(this, { redis, serverFaults, calm, long, seats, keeper, history, seed });
  }

  /** Resolves once each of `serverFaults` and each kind of client fault has struck, and all has healed. */
  async run() {
    const servers = this.#strikeServers().finally(() => {
      this.#serversDone = true;
    });
    const lanes = [this.#strikeClients(), servers];
    await Promise.all(lanes).finally(() => Promise.allSettled(lanes));
  }

  async #strikeClients() {
    const random = randomStream(this.seed, 'clients');
    const [nextFault, nextSeat] = [random.deck(CLIENT_FAULTS), random.deck(this.seats)];
    const isDone = () => this.#serversDone && CLIENT_FAULTS.every(({ title }) => this.counts[title]);
    while (!isDone()) {
      const seat = nextSeat();
      for (const end = clock() + SPELL; clock() < end && !isDone(); ) {
        const [fault, from] = [nextFault(), clock()];
        await fault.strike({ seat, random });
        this.history.write(PAUSED, { seat: seat.number, from, to: clock() + fault.pause });
        this.#record(fault, seat.number, from, `client ${seat.number}`);
        // A new client starts whatever state the servers are in.
        await seat.fill();
        await sleep(random.between(10, this.long ? LONG_RUN_REST : 2 * REST));
      }
    }
  }

  async #strikeServers() {
    const random = randomStream(this.seed, 'servers');
    const nextFault = random.deck(this.serverFaults);
    for (const _ of this.serverFaults) {
      const fault = nextFault();
      // A client learns within a second that a replica is back, and cannot wait for it before that.
      await sleep(Math.max(this.calm, fault.isFailover ? NOTICE : REST));
      const strike = () => this.#strikeServer(fault, random);
      await (this.keeper ? this.keeper.keepLocksThrough(fault.title, strike) : strike());
    }
  }

  async #strikeServer(fault, random) {
    const [key, from] = [random.pick(KEYS), clock()];
    let resumesAt = from;
    const note = (kind, span) => this.history.write(kind, { seat: EVERY_SEAT, ...span });
    const allowPause = (to) => {
      resumesAt = to;
      note(PAUSED, { from, to });
    };
    await fault.strike({ redis: this.redis, key, random, note, allowPause });
    const aftermath = fault.isFailover ? 2 * COMMAND_TIMEOUT : COMMAND_TIMEOUT;
    this.#record({ aftermath, ...fault }, EVERY_SEAT, from, `${key}, pause until ${resumesAt.toFixed(3)}`);
    return resumesAt;
  }

  #record({ title, aftermath }, seat, from, detail) {
    const to = clock();
    this.history.write(DISTURBED, { seat, from, to: to + aftermath });
    this.counts[title] = (this.counts[title] ?? 0) + 1;
    this.log.push(`${from.toFixed(3)} to ${to.toFixed(3)}: ${title}, ${detail}`);
  }
}
