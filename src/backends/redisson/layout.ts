import { createHash } from 'node:crypto';
import { escapeGlob, Layout } from '../redis/layout.js';
import { redissonScript } from '../redis/script.js';

/** Holders are recorded under the bare name, as Java does, and the queue under a key in the same slot. */
export class RedissonLayout extends Layout {
  /** The owner that stands for all of Baton's holders in Java's hash, in the form of a Java thread's. */
  readonly owner: string;
  override readonly facts: object;
  readonly #start: string;

  constructor(keyPrefix: string, prefix: string) {
    super(keyPrefix, prefix, redissonScript());
    if (prefix.includes('{', keyPrefix.length)) {
      throw new RangeError('In Redisson mode the prefix must not contain "{": a lock\'s keys have to share its slot.');
    }
    const digest = createHash('sha1').update(prefix).digest('hex');
    this.owner = digest.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5:0');
    this.facts = { owner: this.owner };
    this.#start = `${prefix}redisson:`;
  }

  /** A name's own hash tag is kept. With a stray brace the slots differ, as they do for Java's keys. */
  override keyOf(name: string): string {
    const javaKey = this.plainKeyOf(name);
    return `${this.#start}${javaKey.includes('{') ? '=' : '{'}${javaKey}}`;
  }

  override nameOf(key: string): string {
    return key.slice(this.#start.length + 1 + this.keyPrefix.length, -1);
  }

  override patternOf(pattern: string): string {
    return `${escapeGlob(this.#start)}[{=]${escapeGlob(this.keyPrefix)}${pattern}}`;
  }

  override secondKeyOf(key: string): string {
    return key.startsWith(this.#start) ? this.plainKeyOf(this.nameOf(key)) : key;
  }

  /** Where Java announces that it has let go of the lock that is queued for under `key`. */
  channelsOf(key: string): string[] {
    const javaKey = this.secondKeyOf(key);
    const tagged = javaKey.includes('{') ? javaKey : `{${javaKey}}`;
    const ofLock = `redisson_lock__channel:${tagged}`;
    return [ofLock, `redisson_rwlock:${tagged}`, `${ofLock}:${this.owner}`];
  }
}
