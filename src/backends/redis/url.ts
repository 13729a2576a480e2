import { unescape as percentDecode } from 'node:querystring';
import type { RedisOptions } from 'ioredis';

// No message here quotes the URL, which may hold a password.
const FORM = 'Write redis://user:password@host:port/db, and percent-encode the password.';
/** Splits off the hosts, because a URL parser takes only one. */
const PARTS = /^(?:(?<scheme>[a-z+]+):\/\/)?(?<credentials>[^/?#]*@)?(?<hosts>[^/?#]*)(?<rest>[^#@]*)$/i;

/** The options for each server that the URL names; one set of options if they are Sentinels. */
export function parseUrl(text: string): RedisOptions[] {
  const socket = /^(?:(?:redis\+)?unix:\/\/|unix:)?(?<path>\/(?!\/)[^?]*)(?<query>\?.*)?$/.exec(text)?.groups;
  if (socket) return [{ ...parseUrl(`localhost${socket.query ?? ''}`)[0], path: socket.path }];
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
  const tls = kind.secure || /^(?:true|1|yes)$/i.test(query.get('tls') ?? query.get('ssl') ?? '') ? {} : undefined;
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
