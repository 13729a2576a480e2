import type { ClusterOptions, RedisOptions } from 'ioredis';
import { flatten } from '../../support/checks.js';
import { describe } from '../../support/describe.js';
import { parseUrl } from './url.js';

/** An application's own ioredis client. Structural, because the classes of ioredis 5 and 6 do not match. */
export interface IoredisClient {
  /** Whether it is a `Cluster`. */
  readonly isCluster: boolean;
  /** The settings that Baton copies. */
  readonly options: object;
}

type Server = string | URL | RedisOptions;

/** Where Redis is: a URL, ioredis options, several of those for a Cluster, or an ioredis client to copy. */
export type Target = Server | readonly Server[] | IoredisClient;

/** The options of each server at which to start: one, unless they are nodes of a Cluster. */
export function resolveTarget(target: Target | undefined): RedisOptions[] {
  const seeds = resolve(target ?? (process.env.REDIS_URL?.trim() || 'redis://127.0.0.1:6379'));
  if (seeds.length === 0) throw new RangeError('The target names no server.');
  return seeds;
}

function resolve(target: Target): RedisOptions[] {
  if (typeof target === 'string' || isUrl(target)) return parseUrl(String(target).trim());
  if (typeof target !== 'object' || target === null) {
    throw new TypeError(`The target must be a URL, ioredis options or an ioredis client, not ${describe(target)}.`);
  }
  if (Array.isArray(target)) return target.flatMap(resolve);
  if ('isCluster' in target) return target.isCluster ? clusterSeeds(target) : [{ ...target.options }];
  // Each of these would otherwise mean localhost, and so a lock that excludes nobody.
  if ('then' in target || 'sendCommand' in target || 'url' in target || 'socket' in target || 'hostname' in target) {
    throw new TypeError(
      'The target is not ioredis options ({ host, port }) or an ioredis client. Pass the URL itself.',
    );
  }
  if ('watchdogTimeout' in target || 'prefix' in target) {
    throw new TypeError("Baton's options are the second argument: createClient(target, options).");
  }
  return [flatten(target as RedisOptions)];
}

/** By its shape, because a test runner or a polyfill may have a `URL` class of its own. */
function isUrl(target: Target): target is URL {
  return typeof (target as URL | null)?.href === 'string' && String(target) === (target as URL).href;
}

function clusterSeeds(cluster: IoredisClient): RedisOptions[] {
  const { redisOptions, natMap, keyPrefix } = cluster.options as ClusterOptions;
  const nodes: (Server | number)[] = Reflect.get(cluster, 'startupNodes');
  return nodes
    .flatMap((node) => (typeof node === 'number' ? { port: node } : resolve(node)))
    .map((node) => {
      const given = Object.fromEntries(Object.entries(node).filter(([, value]) => value));
      return { host: '127.0.0.1', ...redisOptions, ...given, natMap, keyPrefix };
    });
}
