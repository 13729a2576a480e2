import { Redis } from 'ioredis';
import { createLock, IoredisAdapter } from 'redlock-universal';

export function open({ url }, { redisOptions, pollInterval, performance }) {
  const adapter = new IoredisAdapter(new Redis(url, { ...redisOptions }));
  const settings = { adapter, performance, retryAttempts: Number.MAX_SAFE_INTEGER, retryDelay: pollInterval };
  return (name) => {
    const lock = createLock({ ...settings, key: name });
    return { acquire: () => lock.acquire(), release: (handle) => lock.release(handle) };
  };
}
