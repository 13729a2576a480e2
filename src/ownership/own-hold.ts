// Which hold a caller of `unlock()`, `extend()` or `isHeld()` means.

import { NotHeldError } from '../errors.js';
import { NativePromise } from '../support/promises.js';
import type { Attempt } from './attempt.js';
import type { Flow } from './context/flow.js';
import { hasHooks, job, switchJob } from './context/hooks.js';
import { awaitsJob } from './context/paths.js';
import { currentScope } from './context/scope.js';
import { Stack } from './context/stack.js';
import { type Enclosing, findEnclosing, findWaiting, LINKING_TICKS, startProving } from './enclosing.js';
import type { BaseHold } from './hold.js';
import type { Lockable } from './lockable.js';
import { warn } from './monitor.js';
import { LockHold } from './owner.js';

/** Holds that an `unlock()` is about to release, so that the next one means the next hold. */
const unlocking = new WeakSet<BaseHold>();
const warned = new WeakSet<object>();

/** The unreleased holds of this lock and side that the running code has, innermost first. Some may be lost. */
function* ownHolds(lock: Lockable): Generator<Enclosing> {
  const stack = new Stack();
  const seen = new Set<BaseHold>();
  for (const each of findEnclosing(lock.names.slice(0, 1), job, currentScope())) {
    const { hold } = each;
    if (seen.has(hold) || unlocking.has(hold) || !hold.lock.sameAs(lock) || !isHolderWaiting(each, stack)) continue;
    seen.add(hold);
    yield each;
  }
  const only = lock.history.onlyHold;
  if (only && !seen.has(only) && !unlocking.has(only)) yield { hold: only };
}

/** Whether the running code is the holder's, or the holder waits for it. */
function isHolderWaiting({ scope, entry }: Enclosing, stack: Stack): boolean {
  if (scope) return !scope.frame || stack.includes(scope.frame);
  const flow = entry?.flow as Flow;
  if (!job || flow === job.flow) return true;
  // Right after a function has returned a promise, the link to it has yet to be made.
  const mayBeUnlinked = job.promise.immediate && flow.resolvedAt > job.promise.order;
  return mayBeUnlinked || awaitsJob(job.promise, flow, stack);
}

/** The caller's valid holds, innermost first. */
export function validHolds(lock: Lockable, most: number): BaseHold[] {
  const holds: BaseHold[] = [];
  for (const each of ownHolds(lock)) {
    // A caller that a sibling has kept out does not hold the lock while that sibling does.
    if (!each.hold.isValid() || (hasInnerHold(each.hold) && holds.length === 0 && hadOwnAttempt(lock, each))) continue;
    if (holds.push(each.hold) === most) break;
  }
  if (holds.length === 0) warnIfOutOfReach(lock);
  return holds;
}

/** A guard such as `if (lock.isHeld()) await lock.unlock()` in a callback would otherwise leak the hold in silence. */
function warnIfOutOfReach({ history, name }: Lockable): void {
  const latest = history.latest as Attempt | undefined;
  if (!latest?.hasEnded || !latest.isRenewed || !latest.hold?.isValid() || warned.has(history)) return;
  warned.add(history);
  const problem = 'isHeld() is false here, although a function that has ended took it through this object';
  warn(name, `${problem}. Keep the Hold that lock() returned, and use hold.isValid() and hold.release().`);
}

/** Releases the caller's innermost hold. */
export function releaseOwnHold(lock: Lockable): Promise<void> {
  const running = job;
  const entries = running?.flow?.open;
  const sole = entries?.length === 1 ? (entries[0] as Attempt) : undefined;
  // While no promise of this job is open, no function that the holder has called is running.
  const isHolder = !running?.openRoot;
  const hold = sole?.hold;
  if (hold && isHolder && sole.lock === lock && running?.flow?.past.length === 0 && !unlocking.has(hold)) {
    return outsideJob(hold);
  }
  const [own] = ownHolds(lock);
  if (!own || !mayRelease(lock, own)) return NativePromise.reject(new NotHeldError(lock.name));
  const isCertain = own.entry ? own.entry.flow === running?.flow && isHolder : !own.scope?.frame;
  return isCertain || own.hold.ended ? outsideJob(own.hold) : releaseIfAwaited(own);
}

/** The hold that `unlock()` would release. */
export function findOwnHold(lock: Lockable): BaseHold | undefined {
  const [own] = ownHolds(lock);
  return own?.hold;
}

function outsideJob(hold: BaseHold): Promise<void> {
  const running = switchJob(undefined);
  const released = hold.release();
  switchJob(running);
  return released;
}

function mayRelease(lock: Lockable, own: Enclosing): boolean {
  if (own.entry ? own.entry.flow === job?.flow : !own.scope?.frame) return true;
  // Without the hooks, a failed attempt leaves no trace, and its `finally` would free the hold of `withLock`.
  return hasHooks && !hadOwnAttempt(lock, own) && !hasInnerHold(own.hold);
}

/** Whether the caller has made an attempt inside `hold` that failed or is over. An `unlock()` belongs to that. */
function hadOwnAttempt(lock: Lockable, { hold, entry }: Enclosing): boolean {
  const flow = job?.context;
  if (!flow || flow === entry?.flow) return false;
  return (flow.past as Attempt[]).some(
    (past) =>
      past.inside &&
      !past.inside.ended &&
      past.lock.sameAs(lock) &&
      (past.inside.order >= hold.order || past.inside.parent === (hold as unknown)),
  );
}

function hasInnerHold(hold: BaseHold): boolean {
  return hold instanceof LockHold && hold.exclusive && hold.owner.hasSibling([hold], false);
}

/**
 * The caller may be an async function that the holder has started and does not await, as in the `finally` of a
 * background job that threw before its own `lock()`. That shows only once the calls have returned.
 */
function releaseIfAwaited(own: Enclosing): Promise<void> {
  const { hold, entry } = own;
  const { flow } = entry ?? {};
  const level = flow?.level;
  unlocking.add(hold);
  return startProving(async (promise) => {
    for (let tick = 0; tick < LINKING_TICKS; tick++) await undefined;
    const stack = new Stack();
    const holderHasEnded = entry?.flow !== flow || flow?.level !== level;
    unlocking.delete(hold);
    if (
      hold.released ||
      holderHasEnded ||
      findWaiting([own], promise(), undefined, stack).length > 0 ||
      stack.awaiters === 0
    ) {
      return await hold.release();
    }
    throw new NotHeldError(hold.name);
  });
}
