import { unescape as unescapeUrl } from 'node:querystring';
import type { RedisOptions } from 'ioredis';
import { describe } from '../support/describe.js';

/** An application's own ioredis client. Structural, because the classes of ioredis 5 and 6 do not match. */
export interface IoredisClient {
  readonly isCluster: boolean;
  readonly options: object;
}

/** Where Redis is: a URL, ioredis options, or an ioredis client whose settings are copied. */
export type Target = string | URL | RedisOptions | IoredisClient;

export function resolveTarget(target: Target | undefined): RedisOptions {
  const given = target ?? (process.env.REDIS_URL?.trim() || 'redis://127.0.0.1:6379');
  if (typeof given === 'string' || given instanceof URL) return parseUrl(String(given).trim());
  if (typeof given !== 'object') {
    throw new TypeError(`The target must be a URL, ioredis options or an ioredis client, not ${describe(given)}.`);
  }
  return { ...('isCluster' in given ? given.options : given) };
}

// No message quotes the URL, which may hold a password.
function parseUrl(text: string): RedisOptions {
  if (text.startsWith('/')) return { path: text };
  const url = URL.parse(text.includes('://') ? text : `redis://${text}`);
  if (!url?.hostname || url.hash) {
    throw new TypeError(
      'The Redis URL is not valid. Write redis://user:password@host:port/db, and percent-encode the password.',
    );
  }
  if (!/^rediss?:$/.test(url.protocol)) throw new TypeError('The Redis URL must start with redis:// or rediss://.');
  const db = url.pathname.replace(/^\/|\/$/g, '') || url.searchParams.get('db') || '0';
  if (!/^\d+$/.test(db)) throw new TypeError('The path of the Redis URL must be a database number.');
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || 6379),
    db: Number(db),
    username: unescapeUrl(url.username) || undefined,
    password: unescapeUrl(url.password) || url.searchParams.get('password') || undefined,
    keyPrefix: url.searchParams.get('keyPrefix') ?? undefined,
    family: Number(url.searchParams.get('family')),
    tls: url.protocol === 'rediss:' ? {} : undefined,
  };
}
