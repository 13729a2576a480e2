// Reads node-redis's settings. Baton connects with ioredis all the same, and never loads node-redis.

import type { LookupFunction } from 'node:net';
import { promisify } from 'node:util';
import type { Address, Credentials, Seed } from './seed.js';
import { parseUrl } from './url.js';

/** An application's own node-redis client, from `createClient`, `createCluster` or `createSentinel`. */
export interface NodeRedisClient {
  /** Baton never uses the client's connection, so it need not be open. */
  readonly isOpen: boolean;
  /** Tells it from options. */
  duplicate(): unknown;
}

/** What node-redis's `createClient`, `createCluster` or `createSentinel` takes. */
export type NodeRedisOptions = (
  | { readonly url?: string | undefined; readonly socket?: object | undefined }
  | { readonly rootNodes: readonly object[] }
  | { readonly sentinelRootNodes: readonly object[] }
) &
  Partial<Readonly<Record<Exclude<keyof Options, 'url' | 'socket'>, unknown>>>;

type Login = Partial<Credentials>;
type Provider =
  | { credentials(): Promise<Login> }
  | { subscribe(listener: { onNext(): void; onError(): void }): Promise<[Login, { dispose(): void }]> };

interface Options extends Login {
  url?: string;
  socket?: Address & { path?: string; family?: number; tls?: boolean; lookup?: LookupFunction };
  database?: number;
  credentialsProvider?: Provider;
  keyPrefix?: string | Buffer;
  nodeAddressMap?: Record<string, Address> | ((address: string) => Address | undefined);
  rootNodes?: Options[];
  defaults?: Options;
  name?: string;
  sentinelRootNodes?: Address[];
  nodeClientOptions?: Options;
  sentinelClientOptions?: Options;
}

/** The settings in `socket` that are not for TLS. */
const NOT_TLS = /^(?:tls|host|port|path|signal|reconnectStrategy|noDelay|keepAlive\w*|\w*timeout)$/i;

/** Returns a function that reads the client's seeds. Their addresses stay, as they do for the client itself. */
export function seedsOfClient(client: NodeRedisClient): () => Seed[] {
  const read = (): Seed[] => seedsOf(optionsOf(client));
  const addresses = read().map(({ host, port, path }) => ({ host, port, path }));
  return () => read().map((seed, index) => ({ ...seed, ...addresses[index] }));
}

export function seedsOfOptions(options: Options): Seed[] {
  const seeds = seedsOf(options);
  if (seeds.every(({ host, port, path, sentinels }) => host || port || path || sentinels?.length)) return seeds;
  throw new TypeError('The target has no address. Give node-redis options a url, or a socket with a host.');
}

function optionsOf(client: NodeRedisClient): Options {
  if ('isOpen' in client && 'options' in client) return client.options ?? {};
  try {
    // A Cluster or Sentinel client shows its options only to the constructor that `duplicate` calls.
    const options: Options = Object.create(Object.create(client, { constructor: { value: Object } })).duplicate();
    if (options.rootNodes || options.sentinelRootNodes) return options;
  } catch {}
  throw new TypeError("The target is a client whose settings Baton cannot read. Pass that client's options or URL.");
}

function seedsOf(options: Options): Seed[] {
  const { rootNodes, defaults, sentinelRootNodes, nodeAddressMap: map } = options;
  const mapped = (address: string): Address | undefined => (typeof map === 'function' ? map(address) : map?.[address]);
  const natMap = map && (mapped as Seed['natMap']);
  const common = { keyPrefix: options.keyPrefix?.toString(), natMap };
  if (!sentinelRootNodes) {
    return (rootNodes ?? [options])
      .flatMap((node) => serversOf({ ...defaults, ...node, socket: { ...defaults?.socket, ...node.socket } }))
      .map((seed) => ({ ...seed, ...common }));
  }
  const [node] = serversOf(options.nodeClientOptions ?? {});
  const [sentinel] = serversOf(options.sentinelClientOptions ?? {});
  return [
    {
      ...node,
      ...common,
      name: options.name,
      sentinels: sentinelRootNodes.map(({ host, port }) => ({ host, port, ...mapped(`${host}:${port}`) })),
      sentinelUsername: sentinel?.username,
      sentinelPassword: sentinel?.password,
      sentinelCredentials: sentinel?.credentials,
      sentinelTLS: sentinel?.tls as object | undefined,
      enableTLSForSentinelMode: Boolean(node?.tls),
    },
  ];
}

/** What the URL says comes first, as in node-redis. */
function serversOf({ url, socket = {}, username, password, database, credentialsProvider }: Options): Seed[] {
  const { lookup } = socket;
  const tls = Object.fromEntries(Object.entries(socket).filter(([name]) => !NOT_TLS.test(name)));
  const namesNoPort = url && URL.parse(url)?.port === '';
  return (url ? parseUrl(url) : [{} as Seed]).map((given) => ({
    host: given.host ?? socket.host,
    port: (namesNoPort && socket.port) || (given.port ?? socket.port),
    path: given.path ?? socket.path,
    family: given.family || socket.family,
    db: given.db || database,
    username: given.username ?? username,
    password: given.password ?? password,
    tls: given.tls || socket.tls ? { ...tls, ...(given.tls as object) } : undefined,
    credentials: credentialsProvider && (() => ask(credentialsProvider)),
    locate: lookup && (async (host) => ({ host: String(await promisify(lookup)(host, {})) })),
  }));
}

async function ask(provider: Provider): Promise<Login> {
  if ('credentials' in provider) return await provider.credentials();
  const [login, subscription] = await provider.subscribe({ onNext() {}, onError() {} });
  subscription.dispose();
  return login;
}
