/** A machine that runs clients. Its clock is a little off, and a pause stops everything on it. */
export class Host {
  /** One for each server. */
  clients = [];
  closed = false;
  #troubleEndedAt = -Infinity;
  #pausedUntil = 0;
  #world;

  constructor(world, name) {
    const { clock, random } = world;
    this.#world = world;
    this.name = name;
    // Clients may assume that their clocks run within 1 % of the server's.
    const rate = 1 + random.between(-8, 8) / 1000;
    const start = clock.now() - random.between(1, 100_000);
    this.clock = {
      now: () => (clock.now() - start) * rate,
      random: clock.random,
      // The rounding is up, so that no timer is early by this host's clock.
      setTimer: (callback, delay) => this.setTimer(callback, Math.ceil((delay / rate) * 16 + Math.sign(delay)) / 16),
    };
  }

  get client() {
    return this.clients[0];
  }

  /** `delay` is in the world's time. A timer that falls in a pause runs after it. */
  setTimer(callback, delay) {
    const { clock } = this.#world;
    const fire = () => {
      if (clock.now() >= this.#pausedUntil) return callback();
      const { keepsAlive } = timer;
      timer = clock.setTimer(fire, this.#pausedUntil - clock.now());
      timer.keepAlive(keepsAlive);
    };
    let timer = clock.setTimer(fire, delay);
    return { cancel: () => timer.cancel(), keepAlive: (keep) => timer.keepAlive(keep) };
  }

  sleep(duration) {
    return new Promise((resolve) => this.setTimer(resolve, duration));
  }

  pause(duration) {
    this.#pausedUntil = Math.max(this.#pausedUntil, this.#world.clock.now() + duration);
    this.trouble(`is paused for ${duration} ms`, duration);
  }

  close(grace) {
    this.trouble(`closes, with a grace of ${grace} ms`, Infinity);
    this.closed = true;
    this.closing = Promise.all(this.clients.map((client) => client.close({ grace })));
    return this.closing;
  }

  /** Records a fault that lasts for `duration`. */
  trouble(what, duration = 0) {
    const world = this.#world;
    world.log(this.name, what);
    world.calm = false;
    this.#troubleEndedAt = Math.max(this.#troubleEndedAt, world.clock.now() + duration);
  }

  /** Whether no fault has touched it since `time`, nor so shortly before that it could still be recovering. */
  calmSince(time) {
    return this.#troubleEndedAt + this.#world.recovery < time;
  }
}
