import { sleep } from '../support/waiting.js';

const ROUNDS = 100;
const PAUSE = 15;

/** Takes the nemesis's place, and deletes every key behind its users' backs. The checker has to notice. */
export class Saboteur {
  counts = { 'delete keys': 0 };
  log = [];

  constructor({ redis }) {
    this.redis = redis;
  }

  async run() {
    for (; this.counts['delete keys'] < ROUNDS; this.counts['delete keys']++) {
      const keys = await this.redis.keys('*');
      await Promise.all(keys.map(async (key) => (await this.redis.primaryOf(key)).admin.del(key)));
      await sleep(PAUSE);
    }
  }
}
