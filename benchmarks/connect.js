import { Cluster, Redis } from 'ioredis';

/** An ioredis client for a target, which is `{ url, isCluster }`. */
export function connect({ url, isCluster }, options) {
  return isCluster ? new Cluster([url], { ...options }) : new Redis(url, { ...options });
}
