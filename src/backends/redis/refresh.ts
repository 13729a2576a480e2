// What is read afresh before each connection.

import { isIP } from 'node:net';
import type { RedisOptions } from 'ioredis';
import type { Credentials, Seed } from './seed.js';
import { tlsFor } from './tls.js';

/** The address, login and TLS settings for the next connection to `seed`. */
export async function refresh(seed: Seed): Promise<RedisOptions> {
  const { announcedBy } = seed;
  const now = seed.reread?.() ?? seed;
  const { host = 'localhost', port = 6379, path } = announcedBy ? seed : now;
  const [login, sentinelLogin, found] = await Promise.all([
    loginFrom(now.credentials),
    loginFrom(now.sentinelCredentials),
    isIP(host) || path || now.sentinels ? undefined : now.locate?.(host),
  ]);
  const names = now.sentinels ? [] : [host, found?.host ?? host, ...(announcedBy ?? [])];
  return {
    host: found?.host ?? host,
    port: Number(announcedBy ? port : (found?.port ?? port)),
    path,
    username: login?.username ?? now.username,
    password: login?.password ?? now.password,
    tls: tlsFor(now.tls, names),
    sentinelUsername: sentinelLogin?.username ?? now.sentinelUsername,
    sentinelPassword: sentinelLogin?.password ?? now.sentinelPassword,
    sentinelTLS: now.sentinelTLS,
  };
}

async function loginFrom(provider: Seed['credentials']): Promise<Partial<Credentials> | undefined> {
  try {
    return await provider?.();
  } catch (error) {
    if (error instanceof NoPassword) throw error;
    // Its message may quote a token, or the request for one.
    const { name, code } = Object(error);
    const kind = [name, code].filter((word) => typeof word === 'string' && /^\w{1,40}$/.test(word)).join(' ');
    throw new Error(`The credentials provider threw ${kind || 'an error'}`);
  }
}

class NoPassword extends Error {}

/** Makes `seed` log in with the `credentials` option, in place of whatever its target says. */
export function withCredentials(seed: Seed, provider: NonNullable<Seed['credentials']>): Seed {
  const credentials = async (): Promise<Partial<Credentials>> => {
    const login = await provider();
    const { username, password } = Object(login);
    if (typeof password === 'string' && password && typeof (username ?? '') === 'string') return login;
    throw new NoPassword('The credentials provider did not return { username?, password } as strings');
  };
  const { reread } = seed;
  return { ...seed, credentials, reread: reread && (() => ({ ...(reread() ?? seed), credentials })) };
}
