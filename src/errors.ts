import { quote } from './support/describe.js';

/** The base of every error that Baton raises about a lock. Bad arguments are a `TypeError` or `RangeError`. */
export abstract class BatonError extends Error {
  /** A stable name for the kind of error, for code that cannot use `instanceof`. */
  abstract readonly code: string;
  /** The lock concerned. Undefined only in an `error` event about the client as a whole. */
  readonly lockName: string | undefined;
  /** On an error that `withLock` raises after its function has run: what that function returned. */
  declare readonly result?: unknown;

  constructor(lockName: string | undefined, problem: string, options?: ErrorOptions) {
    super(lockName === undefined ? problem : `Lock ${quote(lockName)}: ${problem}`, options);
    this.lockName = lockName;
  }
}

/** `lock` or `withLock` was given a `wait`, and someone else had the lock for all of it. */
export class LockTimeoutError extends BatonError {
  override readonly name = 'LockTimeoutError';
  readonly code = 'LOCK_TIMEOUT';

  constructor(lockName: string, wait: number) {
    super(lockName, `someone else still has it after ${wait} ms. Wait longer or try again later.`);
  }
}

/** A hold ended before it was released, so someone else may have the lock. */
export class LockLostError extends BatonError {
  override readonly name = 'LockLostError';
  readonly code = 'LOCK_LOST';

  constructor(lockName: string, how: string, options?: ErrorOptions) {
    super(lockName, `${how}. Someone else may hold it, so stop the work that it guards.`, options);
  }
}

/** The caller tried to unlock or extend a lock that it does not hold. */
export class NotHeldError extends BatonError {
  override readonly name = 'NotHeldError';
  readonly code = 'NOT_HELD';

  constructor(
    lockName: string,
    problem = 'the caller does not hold it. Take it first, or keep the Hold that lock() returned and call hold.release().',
  ) {
    super(lockName, problem);
  }
}

/** The caller waits for a lock that only it could release. */
export class DeadlockError extends BatonError {
  override readonly name = 'DeadlockError';
  readonly code = 'DEADLOCK';
}

/** Redis could not be reached, or refused the command. Nothing is known about who holds the lock. */
export class ConnectionError extends BatonError {
  override readonly name = 'ConnectionError';
  readonly code = 'CONNECTION';
  /** True for an outage, which may pass. False for a refusal, such as a wrong password, which will not. */
  readonly transient: boolean;

  constructor(lockName: string | undefined, problem: string, cause: Error, transient: boolean) {
    super(lockName, problem, { cause });
    this.transient = transient;
  }
}

/** Too few replicas confirmed a grant within the wait, so it was given back. */
export class ReplicationError extends BatonError {
  override readonly name = 'ReplicationError';
  readonly code = 'REPLICATION';
}

/** The lock's key holds something else, which was left as it is. */
export class KeyClashError extends BatonError {
  override readonly name = 'KeyClashError';
  readonly code = 'KEY_CLASH';
}

/** The client has been closed. */
export class ClientClosedError extends BatonError {
  override readonly name = 'ClientClosedError';
  readonly code = 'CLIENT_CLOSED';

  constructor(lockName: string) {
    super(lockName, 'the client has been closed. Finish with locks before close(), or create a new client.');
  }
}
