import { types } from 'node:util';
import { switchJob } from './hooks.js';
import { infoOf } from './promise-info.js';
import { outsideScopes } from './scope.js';

/** Runs `fn` outside every flow and scope. */
export function outsideContext<Result>(fn: () => Result): Result {
  const job = switchJob(undefined);
  try {
    return outsideScopes(fn);
  } finally {
    switchJob(job);
  }
}

/** Runs `fn` as a task of its own: it holds nothing of its caller's, and its caller gets nothing that it holds. */
export function detached<Result>(fn: () => Result): Result {
  const result = outsideContext(fn);
  if (types.isPromise(result)) infoOf(result).origin = 'detached';
  return result;
}
