import { createLock, createRedlock, IoredisAdapter, LockManager } from 'redlock-universal';
import { connect } from '../connect.js';

const guard = (lock) => ({ acquire: () => lock.acquire(), release: (handle) => lock.release(handle) });

export function open(targets, { redisOptions, pollInterval, performance }) {
  const clients = targets.map((target) => connect(target, redisOptions));
  const adapters = clients.map((client) => new IoredisAdapter(client));
  const retries = { retryAttempts: Number.MAX_SAFE_INTEGER, retryDelay: pollInterval };
  const guardFor = {
    lock: (key) => guard(createLock({ adapter: adapters[0], key, performance, ...retries })),
    red: (key) => guard(createRedlock({ adapters, key, ...retries })),
    multi(keys) {
      const manager = new LockManager({ nodes: adapters });
      return {
        acquire: () => manager.acquireBatch(keys),
        release: (handles) => Promise.all(handles.map((handle) => manager.releaseLock(handle))),
      };
    },
  };
  return { guardFor, close: () => Promise.all(clients.map((client) => client.quit())) };
}
