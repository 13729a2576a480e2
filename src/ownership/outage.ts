import { timeouts } from '../core/exchange.js';
import { type BatonError, ConnectionError, ReplicationError } from '../errors.js';

/** Whether `error` may pass by itself, unlike a refusal such as a wrong password, or a `WAIT` that is not allowed. */
export function isOutage(error: unknown): error is BatonError {
  return error instanceof ConnectionError ? error.transient : error instanceof ReplicationError && timeouts.has(error);
}
