import { Redis } from 'ioredis';
import { Mutex } from 'redis-semaphore';

export function open({ url }, { redisOptions, pollInterval }) {
  const redis = new Redis(url, { ...redisOptions });
  return (name) => {
    const mutex = new Mutex(redis, name, { acquireTimeout: Number.POSITIVE_INFINITY, retryInterval: pollInterval });
    return { acquire: () => mutex.acquire(), release: () => mutex.release() };
  };
}
