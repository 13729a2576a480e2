import { isIP } from 'node:net';
import type { RedisOptions } from 'ioredis';
import { flatten } from '../../support/checks.js';
import { describe } from '../../support/describe.js';
import { clusterSeeds } from './ioredis-cluster.js';
import { type NodeRedisClient, type NodeRedisOptions, seedsOfClient, seedsOfOptions } from './node-redis.js';
import type { Seed } from './seed.js';
import { parseUrl } from './url.js';

/** An application's own ioredis client. Structural, because the classes of ioredis 5 and 6 do not match. */
export interface IoredisClient {
  /** Whether it is a `Cluster`. */
  readonly isCluster: boolean;
  /** The settings that Baton reads at each connection. */
  readonly options: object;
}

type Server = string | URL | RedisOptions | NodeRedisOptions;

/** Where Redis is: a URL, options for ioredis or node-redis, several of those for a Cluster, or a client of either. */
export type Target = Server | readonly Server[] | IoredisClient | NodeRedisClient;

const NODE_REDIS_ADDRESS = ['url', 'socket', 'rootNodes', 'sentinelRootNodes'];
const IOREDIS_ADDRESS = ['host', 'port', 'path', 'sentinels', 'Connector'];
const HOST_NAME = /^[\p{L}\p{N}_.-]*$/u;

/** The options of each server at which to start: one, unless they are nodes of a Cluster. */
export function resolveTarget(target: Target | undefined): Seed[] {
  const seeds = resolve(target ?? (process.env.REDIS_URL?.trim() || 'redis://127.0.0.1:6379'));
  if (seeds.length === 0) throw new RangeError('The target names no server.');
  for (const { host } of seeds.flatMap((seed) => seed.sentinels ?? (seed.path ? [] : [seed]))) {
    // Not quoted, and never looked up: it may be a whole URL with its password.
    if (host && !isIP(host) && !HOST_NAME.test(host)) {
      throw new TypeError("The target's host is not a host name or an IP address. Pass a URL as the target itself.");
    }
  }
  return seeds;
}

function resolve(target: Target): Seed[] {
  if (typeof target === 'string' || isUrl(target)) return parseUrl(String(target).trim());
  if (typeof target !== 'object' || target === null) {
    throw new TypeError(`The target must be a URL, or a Redis client or its options, not ${describe(target)}.`);
  }
  if (Array.isArray(target)) return target.flatMap(resolve);
  if ('isCluster' in target && target.options) {
    return following(() => (target.isCluster ? clusterSeeds(target) : [{ ...target.options }]));
  }
  if ('sendCommand' in target) return following(seedsOfClient(target as NodeRedisClient));
  return resolveOptions(flatten(target));
}

function resolveOptions(options: object): Seed[] {
  const has = (...names: string[]): boolean => names.some((name) => Reflect.get(options, name));
  if ('watchdogTimeout' in options || 'prefix' in options || 'credentials' in options) {
    throw new TypeError("Baton's options are the second argument: createClient(target, options).");
  }
  if (has(...NODE_REDIS_ADDRESS)) {
    if (!has(...IOREDIS_ADDRESS, 'db', 'tls')) return seedsOfOptions(options);
    throw new TypeError("The target mixes node-redis's options (url, socket) with ioredis's (host, port, db, tls).");
  }
  // Anything else would mean localhost, and so a lock that excludes nobody.
  const needed = 'url' in options ? ['host'] : IOREDIS_ADDRESS;
  if (has(...needed) && !('hostname' in options)) return [options];
  throw new TypeError(
    'The target has no address. Pass a URL, { host, port }, or an ioredis or node-redis client (not a promise of one).',
  );
}

/** Seeds that are read again at each connection, which is how an application rotates a password. */
function following(read: () => Seed[]): Seed[] {
  return read().map((seed, index) => ({ ...seed, reread: () => read()[index] }));
}

/** By its shape, because a test runner or a polyfill may have a `URL` class of its own. */
function isUrl(target: Target): target is URL {
  return typeof (target as URL | null)?.href === 'string' && String(target) === (target as URL).href;
}
