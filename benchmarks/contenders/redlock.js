import { Redis } from 'ioredis';
import Redlock from 'redlock';

const LEASE = 30_000;
const RETRY_FOREVER = -1;

export function open({ url }, { redisOptions, pollInterval }) {
  const polling = pollInterval && { retryDelay: pollInterval, retryJitter: pollInterval / 2 };
  const redlock = new Redlock([new Redis(url, { ...redisOptions })], { retryCount: RETRY_FOREVER, ...polling });
  return (name) => {
    const resources = [name];
    return { acquire: () => redlock.acquire(resources, LEASE), release: (lock) => lock.release() };
  };
}
