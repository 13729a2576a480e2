import Redlock from 'redlock';
import { connect } from '../connect.js';

const LEASE = 30_000;
const RETRY_FOREVER = -1;

export function open(targets, { redisOptions, pollInterval }) {
  const clients = targets.map((target) => connect(target, redisOptions));
  const polling = pollInterval && { retryDelay: pollInterval, retryJitter: pollInterval / 2 };
  const redlock = new Redlock(clients, { retryCount: RETRY_FOREVER, ...polling });
  const multi = (names) => ({ acquire: () => redlock.acquire(names, LEASE), release: (lock) => lock.release() });
  const lock = (name) => multi([name]);
  return { guardFor: { lock, red: lock, multi }, close: () => Promise.all(clients.map((client) => client.quit())) };
}
