// How a connection is made: all that ioredis is told.

import { isIP } from 'node:net';
import { Redis, type RedisOptions } from 'ioredis';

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

export function createRedis(options: RedisOptions, silenceLimit: number): Redis {
  // A frozen Sentinel must leave time to ask the others.
  const sentinelCommandTimeout = Math.ceil(silenceLimit / 3);
  // Node names no server to TLS by itself, and some hosts route by that name.
  const servername = options.sentinels || isIP(options.host ?? '') ? undefined : options.host;
  const tls = options.tls ? { servername, ...(options.tls as object) } : undefined;
  return new Redis({
    ...options,
    tls,
    ...PLAIN_CONNECTION,
    connectTimeout: silenceLimit,
    sentinelCommandTimeout,
  });
}

/** Makes one connection, for a client that `createRedis` has made of `options`. */
export function dial(redis: Redis, _options: RedisOptions): Promise<void> {
  return redis.connect();
}

/** The options for each Sentinel that `options` list. */
export function sentinelsOf(options: RedisOptions): RedisOptions[] {
  const { sentinels = [], sentinelUsername: username, sentinelPassword: password, sentinelTLS: tls, family } = options;
  return sentinels.map((sentinel) => ({ port: 26_379, family, ...sentinel, username, password, tls }));
}
