import { sleep } from '../support/waiting.js';
import { CLIENT_FAULTS } from './client-faults.js';
import { clock, DISTURBED, EVERY_SEAT } from './history.js';
import { randomStream } from './random.js';
import { COMMAND_TIMEOUT, KEYS } from './settings.js';

/** Clients read the replica count once a second, and must have seen the replica before its primary fails. */
const QUIET_BEFORE_FAILOVER = 1500;
/** A run whose grants have dried up would otherwise never reach its goal. */
const LONGEST_DROUGHT = 45_000;

/**
 * Strikes clients and servers side by side, within Baton's assumptions: one server fails at a time, and only
 * once every client knows of its replica.
 */
export class Nemesis {
  /** How many faults of each kind there have been. */
  counts;
  /** One line per fault, to read beside a violation. */
  log = [];
  #clientFault;
  #quiet;
  #failingOver = false;
  #halted = false;
  #progress = { grants: 0, at: clock() };

  constructor({ redis, serverFaults, seats, history, seed, goal }) {
    Object.assign(this, { redis, serverFaults, seats, history, seed, goal });
    this.counts = Object.fromEntries([...CLIENT_FAULTS, ...serverFaults].map(({ title }) => [title, 0]));
  }

  /** Resolves once the goal is reached, every kind of fault has struck, and all has healed. */
  async run() {
    const lanes = [this.#strikeClients(), this.#strikeServers()];
    await Promise.all(lanes).finally(() => {
      this.#halted = true;
      return Promise.allSettled(lanes);
    });
    await this.#fillSeats();
  }

  async #strikeClients() {
    const random = randomStream(this.seed, 'clients');
    const nextFault = random.deck(CLIENT_FAULTS);
    while (!this.#isDone()) {
      await sleep(random.between(10, 100));
      while (this.#quiet) await this.#quiet;
      this.#clientFault = this.#strikeClient(nextFault, random);
      await this.#clientFault;
    }
  }

  async #strikeClient(nextFault, random) {
    const playing = this.seats.filter(({ isPlaying }) => isPlaying);
    // Two are always left, so that there is a rivalry to watch.
    const [fault, seat] = [nextFault(), random.pick(playing)];
    const spared = !seat || (fault.isFatal && playing.length <= 2);
    if (!spared) await this.#strike(fault, seat.number, fault.aftermath, { seat, random });
    // A client that starts during a failover cannot know that there was a replica.
    if (!this.#failingOver) this.#fillSeats();
  }

  async #strikeServers() {
    const random = randomStream(this.seed, 'servers');
    const nextFault = random.deck(this.serverFaults);
    while (!this.#isDone()) {
      const fault = nextFault();
      // The standalone server has only one kind of fault, which would otherwise leave no order to check.
      await (fault.isFailover ? this.#keepQuiet() : sleep(random.between(0, 3000) / this.serverFaults.length));
      const scene = { redis: this.redis, key: random.pick(KEYS), random };
      await this.#strike(fault, EVERY_SEAT, fault.isFailover ? 2 * COMMAND_TIMEOUT : COMMAND_TIMEOUT, scene);
      this.#failingOver = false;
    }
  }

  async #keepQuiet() {
    this.#quiet = (async () => {
      await this.#clientFault;
      await this.#fillSeats();
      await sleep(QUIET_BEFORE_FAILOVER);
      this.#failingOver = true;
      this.#quiet = undefined;
    })();
    await this.#quiet;
  }

  async #strike(fault, seat, aftermath, scene) {
    const from = clock();
    await fault.strike(scene);
    const to = clock();
    this.history.write(DISTURBED, { seat, from, to: to + aftermath });
    this.counts[fault.title]++;
    this.log.push(`${from.toFixed(3)} to ${to.toFixed(3)}: ${fault.title}, ${scene.key ?? `client ${seat}`}`);
  }

  #fillSeats() {
    return Promise.all(this.seats.map((seat) => seat.fill()));
  }

  #isDone() {
    const grants = this.seats.reduce((sum, seat) => sum + seat.grants, 0);
    if (grants > this.#progress.grants) this.#progress = { grants, at: clock() };
    if (clock() - this.#progress.at > LONGEST_DROUGHT) throw new Error(`No grant for ${LONGEST_DROUGHT} ms`);
    const everyKind = Object.values(this.counts).every((count) => count > 0);
    return this.#halted || (everyKind && this.log.length >= this.goal.faults && grants >= this.goal.grants);
  }
}
