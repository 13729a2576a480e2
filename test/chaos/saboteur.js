import { sleep } from '../support/waiting.js';
import { keyOf, RESOURCES } from './settings.js';

const ROUNDS = 100;
const PAUSE = 15;

/** Takes the nemesis's place, and deletes the locks behind their holders' backs. The checker has to notice. */
export class Saboteur {
  counts = { 'delete keys': 0 };
  log = [];

  constructor({ redis }) {
    this.redis = redis;
  }

  async run() {
    const keys = RESOURCES.map(keyOf);
    const primaries = await Promise.all(keys.map((key) => this.redis.primaryOf(key)));
    for (; this.counts['delete keys'] < ROUNDS; this.counts['delete keys']++) {
      await Promise.all(keys.map((key, index) => primaries[index].admin.del(key)));
      await sleep(PAUSE);
    }
  }
}
