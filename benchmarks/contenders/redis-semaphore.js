import { Mutex, RedlockMutex, Semaphore } from 'redis-semaphore';
import { connect } from '../connect.js';

const guard = (lock) => ({ acquire: () => lock.acquire(), release: () => lock.release() });

export function open(targets, { redisOptions, pollInterval }) {
  const clients = targets.map((target) => connect(target, redisOptions));
  const options = { acquireTimeout: Number.POSITIVE_INFINITY, retryInterval: pollInterval };
  const guardFor = {
    lock: (name) => guard(new Mutex(clients[0], name, options)),
    semaphore: (name, { permits }) => guard(new Semaphore(clients[0], name, permits, options)),
    red: (name) => guard(new RedlockMutex(clients, name, options)),
  };
  return { guardFor, close: () => Promise.all(clients.map((client) => client.quit())) };
}
