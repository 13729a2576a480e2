// Which hold a caller of `unlock()`, `extend()` or `isHeld()` means.

import { NotHeldError } from '../errors.js';
import { NativePromise, RESOLVED } from '../support/promises.js';
import type { Attempt } from './attempt.js';
import type { Flow } from './context/flow.js';
import { hasHooks, job, switchJob } from './context/hooks.js';
import { awaitsJob } from './context/paths.js';
import { Stack } from './context/stack.js';
import { type Enclosing, findEnclosing, findWaiting, LINKING_TICKS, startProving } from './enclosing.js';
import type { BaseHold } from './hold.js';
import type { Lockable } from './lockable.js';
import { LockHold } from './owner.js';

const CANNOT_TELL =
  'without promise hooks, nothing tells whose hold this object has. Use hold.isValid() and hold.release().';

/** Holds that an `unlock()` is about to release, so that the next one means the next hold. */
const unlocking = new WeakSet<BaseHold>();

/** Up to `most` unreleased holds of this lock and side that the running code has, innermost first. */
function ownHolds(lock: Lockable, most: number, test = (_: Enclosing): boolean => true): Enclosing[] {
  const isMeant = (hold: BaseHold): boolean => hold.lock.sameAs(lock) && !unlocking.has(hold);
  const candidates = findEnclosing(lock.names.slice(0, 1), job, isMeant, most + 1);
  const only = lock.history.onlyHold;
  for (const past of (job?.flow?.past ?? []) as Attempt[]) if (past.lock.sameAs(lock)) past.noteUnlock();
  if (only && isMeant(only))
    candidates[only.order > (candidates[0]?.hold.order ?? 0) ? 'unshift' : 'push']({ hold: only });
  const stack = new Stack();
  const own = new Map<BaseHold, Enclosing>();
  for (const each of candidates) {
    if (own.size < most && !own.has(each.hold) && test(each) && isHolderWaiting(each, stack)) own.set(each.hold, each);
  }
  return [...own.values()];
}

/** Up to `most` of the caller's valid holds, innermost first. */
export function validHolds(lock: Lockable, most: number): BaseHold[] {
  // A caller that a sibling has kept out does not hold the lock while that sibling does.
  const isValid = (own: Enclosing): boolean =>
    own.hold.isValid() && !(hasFailed(lock, own) && hasInnerWriter(own.hold));
  const holds = ownHolds(lock, most, isValid).map(({ hold }) => hold);
  if (holds.length > 0) return holds;
  // An answer of no could make a guard skip the holder's own `unlock()`.
  if (!hasHooks && lock.history.isHeld) throw new NotHeldError(lock.name, CANNOT_TELL);
  lock.monitor.noteUnheld(lock);
  return holds;
}

/** Releases the caller's innermost hold, or with `extension` makes that last so long. */
export function changeOwnHold(lock: Lockable, extension?: number): Promise<void> {
  const flow = job?.flow;
  // While no promise of this job is open, no async function that the holder has called is running.
  const isHolder = !job?.openRoot;
  const sole = flow?.open.length === 1 && flow.past.length === 0 ? (flow.open[0] as Attempt) : undefined;
  if (isHolder && sole?.lock === lock && sole.hold && !unlocking.has(sole.hold)) return change(sole.hold, extension);

  const [own] = ownHolds(lock, 1);
  const isCallers = own?.entry ? own.entry.flow === flow : !own?.scope?.frame;
  // Without the hooks a failed attempt leaves no trace, and its `finally` would free the hold of `withLock`.
  const mayAct = (isCallers && !own?.scope) || ((isCallers || hasHooks) && own && actsForHolder(lock, own, extension));
  if (!own || !mayAct) {
    return NativePromise.reject(new NotHeldError(lock.name));
  }
  return own.hold.ended || (isCallers && (isHolder || !own.entry))
    ? change(own.hold, extension)
    : changeIfAwaited(own, extension);
}

/** For a function that the holder waits for. One whose own hold is over may still extend the hold around it. */
function actsForHolder(lock: Lockable, own: Enclosing, extension: number | undefined): boolean {
  return extension ? !hasFailed(lock, own) : !hadOwnAttempt(lock, own) && !hasInnerWriter(own.hold);
}

/** Whether the running code is the holder's, or the holder waits for it. */
function isHolderWaiting({ scope, entry }: Enclosing, stack: Stack): boolean {
  if (!entry || !job) return !scope?.frame || stack.includes(scope.frame);
  const flow = entry.flow as Flow;
  // Right after a function has returned a promise, the link to it has yet to be made.
  const mayBeUnlinked = job.promise.immediate && job.promise.context === flow;
  return flow === job.flow || mayBeUnlinked || awaitsJob(job.promise, flow, stack);
}

/** Whether the caller has made an attempt inside `hold` that is over. An `unlock()` belongs to that attempt. */
function hadOwnAttempt(lock: Lockable, { hold, entry }: Enclosing, state?: Attempt['state']): boolean {
  const flow = job?.context;
  const isInside = ({ inside }: Attempt): boolean =>
    inside?.ended === false && (inside.order >= hold.order || inside.parent === (hold as object));
  const past = flow === entry?.flow ? [] : ((flow?.past ?? []) as Attempt[]);
  return past.some(
    (attempt) => attempt.state === (state ?? attempt.state) && attempt.lock.sameAs(lock) && isInside(attempt),
  );
}

function hasFailed(lock: Lockable, own: Enclosing): boolean {
  return hadOwnAttempt(lock, own, 'failed');
}

function hasInnerWriter(hold: BaseHold): boolean {
  return hold instanceof LockHold && hold.exclusive && hold.owner.hasSibling([hold], false);
}

function change(hold: BaseHold, extension: number | undefined): Promise<void> {
  const running = switchJob(undefined);
  const changed = extension ? hold.extend(extension) : hold.end();
  switchJob(running);
  return changed;
}

/**
 * The caller may be an async function that the holder has started and does not await, as in the `finally` of a
 * background job that threw before its own `lock()`. That shows only once the calls have returned.
 */
function changeIfAwaited(own: Enclosing, extension: number | undefined): Promise<void> {
  const { hold, entry } = own;
  const flow = entry?.flow;
  const level = flow?.level;
  if (!extension) unlocking.add(hold);
  return startProving(async (promise) => {
    for (let tick = 0; tick < LINKING_TICKS; tick++) await RESOLVED;
    if (!extension) unlocking.delete(hold);
    const holderIsDone = hold.released || flow?.doubtful || entry?.flow !== flow || flow?.level !== level;
    if (holderIsDone || findWaiting([own], promise()).length > 0 || !new Stack().hasMoreAwaiters(0))
      return await change(hold, extension);
    throw new NotHeldError(hold.name);
  });
}
