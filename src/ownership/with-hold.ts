import { BatonError, ReplicationError } from '../errors.js';
import { ignore } from '../support/promises.js';
import { Attempt, type Reader } from './attempt.js';
import { job, noteReturned } from './context/hooks.js';
import { runInScope, Scope } from './context/scope.js';
import { ownFrame } from './context/stack.js';
import type { BaseHold, Hold } from './hold.js';
import type { Lockable } from './lockable.js';
import { isOutage } from './outage.js';

/** Takes `lock`, runs `fn` as its holder, and releases it whatever happens. */
export function withHold<Result>(
  lock: Lockable,
  fn: (hold: Hold) => Result,
  read: Reader,
  given: readonly unknown[],
): Promise<Awaited<Result>> {
  // A closure for each call, so that a nested call can find this very one among the functions that await it.
  const body = async (): Promise<Awaited<Result>> => {
    const hold = await new Attempt(lock, 'scoped').start<BaseHold>(read, given);
    const scope = new Scope(hold, frame);
    let result: Awaited<Result>;
    try {
      result = await runInScope(scope, fn, hold);
    } catch (error) {
      scope.close();
      await hold.end().catch(ignore);
      throw error;
    }
    scope.close();
    try {
      await hold.end();
    } catch (error) {
      // The work was done under the lock, and the release goes on in the background. A caller that took this
      // for an outage before its work would do that work again.
      if (!(error instanceof ReplicationError || isOutage(error))) throw withResult(error, result);
      lock.monitor.reporter.report('error', error);
    }
    return result;
  };
  const frame = ownFrame?.(body) ?? body;
  const promise = frame() as Promise<Awaited<Result>>;
  if (job) noteReturned(promise);
  return promise;
}

/** A copy, because all holds of one owner share the error of its loss. The result stays out of logs. */
function withResult(error: unknown, result: unknown): unknown {
  if (!(error instanceof BatonError)) return error;
  const copy = Object.setPrototypeOf(new Error(), Object.getPrototypeOf(error));
  const { stack: _, ...properties } = Object.getOwnPropertyDescriptors(error);
  return Object.defineProperties(copy, { ...properties, stack: { value: error.stack }, result: { value: result } });
}
