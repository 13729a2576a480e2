import { EventEmitter } from 'node:events';
import { Redisson } from 'node-redisson';

// It adds a listener per waiter, and Node would warn from the eleventh.
EventEmitter.defaultMaxListeners = 0;

export function open([{ url, isCluster }], { redisOptions, ...config }) {
  const { hostname, port } = new URL(url);
  const address = { host: hostname, port: Number(port) };
  const redis = isCluster
    ? { clusters: [address], options: redisOptions }
    : { options: { ...address, ...redisOptions } };
  const redisson = new Redisson({ redis, ...config });
  function lock(name) {
    // The lock object is the owner, so tasks must not share one.
    const mine = redisson.getLock(name);
    return { acquire: () => mine.lock(), release: () => mine.unlock() };
  }
  return { guardFor: { lock }, close: () => silence(redisson.commandExecutor) };
}

// Its own quit() waits behind a blocking read, and each past wait leaves a timer that would use the closed connection.
function silence(executor) {
  const never = () => new Promise(() => {});
  executor.unsubscribe = never;
  executor.subscribeRedis.xread = never;
  executor.redis.disconnect();
  executor.subscribeRedis.disconnect();
}

process.on('unhandledRejection', (error) => {
  // The blocking read that `silence` cuts off.
  if (error?.message !== 'Connection is closed.') throw error;
});
