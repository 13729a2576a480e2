import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity, type PeerCertificate } from 'node:tls';
import { Redis, type RedisOptions } from 'ioredis';

/** ioredis also takes `true`, and the name of a profile, which only its constructor can expand. */
export function tlsObject(tls: RedisOptions['tls']): ConnectionOptions {
  const namesProfile = typeof tls === 'string' || (tls as { profile?: string } | undefined)?.profile;
  return { ...((namesProfile ? new Redis({ tls, lazyConnect: true }).options.tls : tls) as object) };
}

/**
 * The TLS settings for a server that goes by `names`, any of which its certificate may bear. A hosted Cluster
 * announces IP addresses, while its certificate names only the endpoint.
 */
export function tlsFor(tls: RedisOptions['tls'], names: readonly string[]): ConnectionOptions | undefined {
  if (!tls) return undefined;
  const given = tlsObject(tls);
  if (given.servername || names.length === 0) return given;
  const checkAnyName = (_: string, certificate: PeerCertificate): Error | undefined => {
    const errors = names.map((name) => checkServerIdentity(name, certificate));
    return errors.includes(undefined) ? undefined : errors[0];
  };
  return {
    ...given,
    // Node names no server by itself, and some hosts route by that name. An empty one switches that off.
    servername: given.servername ?? names.find((name) => !isIP(name)),
    checkServerIdentity: given.checkServerIdentity ?? checkAnyName,
  };
}
