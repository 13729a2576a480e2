const KEY = 'bench-counter';

/** A counter in Redis that loses updates unless a lock guards it. */
export class Counter {
  increments = 0;
  #redis;

  constructor(redis) {
    this.#redis = redis;
  }

  async read() {
    return Number(await this.#redis.get(KEY));
  }

  async increment() {
    await this.#redis.set(KEY, (await this.read()) + 1);
    this.increments++;
  }
}
