import type { Engine } from '../engine/engine.js';
import { reportShards } from '../engine/overview.js';

/** What bears on locks about one primary. All but the first two are missing if the user may not run `INFO`. */
export interface ServerInfo {
  /** "host:port" */
  address: string;
  /** How many replicas confirm each of this client's grants there. */
  confirmations: number;
  /** `redis` or `valkey`. */
  product?: string;
  /** The product's version. */
  version?: string;
  /** How many replicas are connected. */
  replicas?: number;
  /** Its `maxmemory` in bytes; 0 for no limit. */
  maxMemory?: number;
  /** Its `maxmemory-policy`. */
  evictionPolicy?: string;
  /** Whether it keeps an append-only file. */
  appendOnly?: boolean;
}

export async function describeServers(engine: Engine): Promise<ServerInfo[]> {
  return (await reportShards(engine)).map(({ info, ...known }) => {
    if (info === '') return known;
    const field = (name: string): string | undefined => new RegExp(`^${name}:(.*)`, 'm').exec(info)?.[1];
    const product = field('server_name') ?? 'redis';
    return {
      ...known,
      product,
      version: field(`${product}_version`),
      replicas: Number(field('connected_slaves') ?? 0),
      maxMemory: Number(field('maxmemory') ?? 0),
      evictionPolicy: field('maxmemory_policy'),
      appendOnly: field('aof_enabled') === '1',
    };
  });
}
