import { lookup } from 'node:dns';
import { promisify } from 'node:util';
import type { ClusterOptions, RedisOptions } from 'ioredis';
import type { Address, Seed } from './seed.js';
import { tlsObject } from './tls.js';
import { parseUrl } from './url.js';

/** The startup nodes of an application's ioredis `Cluster`, each with the settings that the Cluster gives it. */
export function clusterSeeds(cluster: { readonly options: object }): Seed[] {
  const options = cluster.options as ClusterOptions;
  const { redisOptions, natMap, keyPrefix } = options;
  const startupNodes: (string | number | RedisOptions)[] = Reflect.get(cluster, 'startupNodes');
  const nodes = startupNodes.flatMap((node): RedisOptions[] => {
    if (typeof node === 'object') return [node];
    return Number(node) ? [{ port: Number(node) }] : parseUrl(String(node));
  });
  // As in ioredis, the names that the Cluster announces are left to the system.
  const locate = async (host: string): Promise<Address> =>
    nodes.some((node) => node.host === host) ? await locateStartupNode(host, options) : {};
  return nodes.map((node) => {
    const given = Object.fromEntries(Object.entries(node).filter(([, value]) => value));
    const tls = (node.tls || redisOptions?.tls) && { ...tlsObject(redisOptions?.tls), ...tlsObject(node.tls) };
    return { host: '127.0.0.1', ...redisOptions, ...given, db: 0, tls, natMap, keyPrefix, locate };
  });
}

async function locateStartupNode(name: string, options: ClusterOptions): Promise<Address> {
  const { dnsLookup, resolveSrv, useSRVRecords } = options;
  const records = (useSRVRecords && resolveSrv && (await promisify(resolveSrv)(name))) || [];
  const priority = Math.min(...records.map((record) => record.priority));
  const best = records.filter((record) => record.priority === priority);
  const { name: host = name, port } = best[Math.floor(Math.random() * best.length)] ?? {};
  // Node's own look-up is left to the socket, which tries every address of a name.
  return { host: dnsLookup && dnsLookup !== lookup ? await promisify(dnsLookup)(host) : host, port };
}
