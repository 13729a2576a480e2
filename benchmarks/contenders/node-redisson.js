import { EventEmitter } from 'node:events';
import { Redisson } from 'node-redisson';

// It adds a listener per waiter, and Node would warn from the eleventh.
EventEmitter.defaultMaxListeners = 0;

export function open({ url }, { redisOptions, ...config }) {
  const { hostname, port } = new URL(url);
  const options = { host: hostname, port: Number(port), ...redisOptions };
  const redisson = new Redisson({ redis: { options }, ...config });
  return (name) => {
    // The lock object is the owner, so tasks must not share one.
    const lock = redisson.getLock(name);
    return { acquire: () => lock.lock(), release: () => lock.unlock() };
  };
}
