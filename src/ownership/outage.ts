import { ConnectionError } from '../errors.js';

/** Whether `error` may pass by itself, unlike a refusal such as a wrong password. */
export function isOutage(error: unknown): error is ConnectionError {
  return error instanceof ConnectionError && error.transient;
}
