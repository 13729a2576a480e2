import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import type { RedisOptions } from 'ioredis';
import { isConnectionString, toUrl } from './connection-string.js';
import type { Seed } from './seed.js';

// No message here quotes the URL, which may hold a password.
const FORM = 'Write redis://user:password@host:port/db, and percent-encode the password.';
/** Splits off the hosts, because a URL parser takes only one. */
const PARTS = /^(?:(?<scheme>[a-z+]+):\/\/)?(?<credentials>[^/?#]*@)?(?<hosts>[^/?#]*)(?<rest>[^#@]*)$/i;
const SOCKET = /^(?:(?:redis\+)?unix:(?:\/\/(?<credentials>[^/?#]*@)?)?)?(?<path>\/(?!\/)[^?]*)(?<query>\?.*)?$/;
const TLS_FILES = { caFile: 'ca', certFile: 'cert', keyFile: 'key' };

/** The options for each server that the URL names; one set of options if they are Sentinels. */
export function parseUrl(text: string): Seed[] {
  const url = isConnectionString(text) ? toUrl(text) : text;
  if (!/[?&](?:ca|cert|key)File=/.test(url)) return parse(url, '');
  // Certificates are renewed in place, so their files are read at each connection.
  const directory = process.cwd();
  return parse(url, directory).map((seed, index) => ({ ...seed, reread: () => parse(url, directory)[index] }));
}

function parse(text: string, directory: string): RedisOptions[] {
  const socket = SOCKET.exec(text)?.groups;
  if (socket) {
    const [options] = parse(`${socket.credentials ?? ''}localhost${socket.query ?? ''}`, directory);
    return [{ ...options, path: socket.path }];
  }
  const { scheme = 'redis', credentials = '', hosts = '', rest = '' } = PARTS.exec(text)?.groups ?? {};
  const urls = hosts.split(',').map((host) => URL.parse(`redis://${credentials}${host.trim()}${rest}`));
  if (!urls.every((url): url is URL => Boolean(url?.hostname)))
    throw new TypeError(`The Redis URL is not valid. ${FORM}`);
  const kind = /^(?:redis|valkey)(?<secure>s)?(?<sentinel>\+sentinel)?$/i.exec(scheme)?.groups;
  if (!kind) throw new TypeError('The Redis URL must start with redis://, rediss:// or redis+sentinel://.');

  const { username, password, pathname, searchParams: query } = urls[0] as URL;
  const path = pathname.split('/').filter(Boolean);
  const name = kind.sentinel && path.shift();
  const db = path.join('/') || query.get('db') || '0';
  if (!/^\d+$/.test(db)) throw new TypeError(`The Redis URL must end in a database number. ${FORM}`);
  if (/[?&](?:sentinelP|p)assword=[^&]*\+/.test(rest)) {
    throw new TypeError(
      'A + in the query of the Redis URL would be read as a space. In a password, write %2B for a plus sign and %20 for a space.',
    );
  }
  const tls = readTls(query, Boolean(kind.secure), directory);
  const common: RedisOptions = {
    db: Number(db),
    username: percentDecode(username) || query.get('username') || undefined,
    password: percentDecode(password) || query.get('password') || undefined,
    keyPrefix: query.get('keyPrefix') ?? undefined,
    family: Number(query.get('family')),
    tls,
  };
  const addresses = urls.map(({ hostname, port }) => ({
    host: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port || (kind.sentinel ? 26_379 : 6379)),
  }));
  if (!kind.sentinel) return addresses.map((address) => ({ ...common, ...address }));
  if (!name) throw new TypeError("A Sentinel URL needs the master's name: redis+sentinel://host:26379/mymaster.");
  return [
    {
      ...common,
      sentinels: addresses,
      name: percentDecode(name),
      sentinelUsername: query.get('sentinelUsername') ?? undefined,
      sentinelPassword: query.get('sentinelPassword') ?? undefined,
      sentinelTLS: tls,
      enableTLSForSentinelMode: Boolean(tls),
    },
  ];
}

function readTls(query: URLSearchParams, isSecure: boolean, directory: string): ConnectionOptions | undefined {
  const settings: [string, unknown][] = [
    ['servername', query.get('servername') ?? undefined],
    ['rejectUnauthorized', readFlag(query, 'rejectUnauthorized')],
  ];
  for (const [name, setting] of Object.entries(TLS_FILES)) {
    const file = query.get(name);
    try {
      if (file !== null) settings.push([setting, readFileSync(resolve(directory, file))]);
    } catch (error) {
      throw new TypeError(`The ${name} of the Redis URL cannot be read: ${(error as NodeJS.ErrnoException).code}.`);
    }
  }
  const given = settings.filter(([, value]) => value !== undefined);
  if (isSecure || (readFlag(query, 'tls') ?? readFlag(query, 'ssl'))) return Object.fromEntries(given);
  if (given.length > 0) throw new TypeError('The Redis URL has TLS settings, so it must start with rediss://.');
  return undefined;
}

/** Strict, because a value that was taken for false would send the password in the clear. */
function readFlag(query: URLSearchParams, name: string): boolean | undefined {
  const value = query.get(name);
  if (!value) return undefined;
  if (/^(?:true|1|yes|false|0|no)$/i.test(value)) return /^[t1y]/i.test(value);
  throw new TypeError(`In the Redis URL, ${name} must be true or false.`);
}
