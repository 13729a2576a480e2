/** A counter in Redis that loses updates unless a lock guards it. */
export class Counter {
  increments = 0;
  #redis;
  #key;

  constructor(redis, key) {
    this.#redis = redis;
    this.#key = key;
  }

  async read() {
    return Number(await this.#redis.get(this.#key));
  }

  async increment() {
    await this.#redis.set(this.#key, (await this.read()) + 1);
    this.increments++;
  }
}
