// How a connection is made: all that ioredis is told.

import { clearTimeout, setTimeout } from 'node:timers';
import { Redis, type RedisOptions } from 'ioredis';
import { explainFailures } from './explain.js';
import { refresh } from './refresh.js';
import type { Seed } from './seed.js';

/** Baton decides for itself what is sent again and when, so ioredis must not queue, resend or rewrite anything. */
const PLAIN_CONNECTION = {
  lazyConnect: true,
  retryStrategy: null,
  reconnectOnError: null,
  enableOfflineQueue: false,
  enableReadyCheck: false,
  enableAutoPipelining: false,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
  commandTimeout: undefined,
  socketTimeout: undefined,
  disconnectTimeout: 0,
  keyPrefix: '',
  // ioredis would carry on in database 0 after a failed SELECT.
  db: 0,
  protocol: 2,
  replyMapping: 'legacy',
  maintNotifications: 'disabled',
  stringNumbers: false,
  showFriendlyErrorStack: false,
  monitor: false,
  disableClientInfo: true,
  readOnly: false,
  noDelay: true,
  role: 'master',
  // Without it, a demoted primary takes writes for some ten seconds more.
  failoverDetector: true,
  sentinelRetryStrategy: () => null,
  sentinelReconnectStrategy: () => 1000,
} as const;

const CLOSED = 'The connection was closed';

/** Connects one ioredis client, with options that it brings up to date each time. */
class Dialer {
  readonly #redis: Redis;
  readonly #limit: number;
  /** The connection that waits for its options. */
  #waiting: { resolve(options: RedisOptions): void; reject(error: Error): void } | undefined;
  #isFirst = true;

  constructor(redis: Redis, limit: number) {
    this.#redis = redis;
    this.#limit = limit;
    const disconnect = redis.disconnect.bind(redis);
    redis.disconnect = (reconnect) => {
      this.#waiting?.reject(new Error(CLOSED));
      this.#waiting = undefined;
      // A connection that is under way would still subscribe to the Sentinels, and nothing would end that.
      if (!reconnect) redis.options.failoverDetector = false;
      disconnect(reconnect);
    };
  }

  async dial(seed: Seed): Promise<void> {
    const redis = this.#redis;
    // An announced address may lead nowhere, and the first call should learn that before it gives up.
    const connectTimeout = seed.announcedBy && this.#isFirst ? Math.ceil(0.75 * this.#limit) : this.#limit;
    this.#isFirst = false;
    // While its status is 'wait', a command would make ioredis connect by itself.
    redis.status = 'end';
    try {
      Object.assign(redis.options, await this.#refresh(seed), { connectTimeout });
      if (!this.#waiting) throw new Error(CLOSED);
    } catch (error) {
      // As after any other failure to connect.
      redis.emit('end');
      throw error;
    } finally {
      this.#waiting = undefined;
    }
    await redis.connect();
  }

  #refresh(seed: Seed): Promise<RedisOptions> {
    // Half of the limit, so that a call learns the cause before it gives up.
    const limit = Math.ceil(this.#limit / 2);
    const asked = seed.credentials || seed.sentinelCredentials ? 'The credentials provider' : 'The look-up of the host';
    let timer: NodeJS.Timeout;
    return new Promise<RedisOptions>((resolve, reject) => {
      this.#waiting = { resolve, reject };
      timer = setTimeout(() => reject(new Error(`${asked} did not answer within ${limit} ms`)), limit);
      // A late answer serves a later connection, or a provider that is always slow would never be heard.
      refresh(seed).then((options) => this.#waiting?.resolve(options), reject);
    }).finally(() => clearTimeout(timer));
  }
}

const dialers = new WeakMap<Redis, Dialer>();

export function createRedis(options: RedisOptions, silenceLimit: number): Redis {
  // A frozen Sentinel must leave time to ask the others.
  const sentinelCommandTimeout = Math.ceil(silenceLimit / 3);
  const redis = new Redis({ ...options, ...PLAIN_CONNECTION, sentinelCommandTimeout });
  dialers.set(redis, new Dialer(redis, silenceLimit));
  explainFailures(redis, options);
  return redis;
}

/** Makes one connection, for a client that `createRedis` has made of `options`. It emits `end` if that fails. */
export function dial(redis: Redis, options: RedisOptions): Promise<void> {
  return (dialers.get(redis) as Dialer).dial(options);
}

/** The options for each Sentinel that `options` list. As in ioredis, `natMap` is not for these addresses. */
export function sentinelsOf(options: RedisOptions): RedisOptions[] {
  const { sentinels, reread, ...seed }: Seed = options;
  return (sentinels ?? []).map(
    ({ host, port, family }, index): Seed => ({
      host,
      port: port || 26_379,
      family: family || seed.family,
      username: seed.sentinelUsername,
      password: seed.sentinelPassword,
      credentials: seed.sentinelCredentials,
      tls: seed.sentinelTLS,
      reread: reread && (() => sentinelsOf(reread() ?? options)[index]),
    }),
  );
}
