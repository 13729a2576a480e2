import type { Frame } from './frame.js';
import type { BaseHold } from './hold.js';
import { LockHold } from './lock-hold.js';
import type { Lockable } from './lockable.js';
import { Tenure } from './tenure.js';

/** Beyond this many frames, a flow's hold is looked for from the lock's side first. */
const LONG_CHAIN = 64;

/** The flow's innermost hold on `key` that passes `test`. */
export function findHold(
  frame: Frame | undefined,
  key: string,
  test: (hold: BaseHold, frame: Frame) => boolean,
): BaseHold | undefined {
  let at = frame;
  const passes = (hold: BaseHold): boolean => test(hold, at as Frame);
  for (; at; at = at.parent) {
    const hold = at.attempt.hold?.find(key, passes);
    if (hold) return hold;
  }
  return undefined;
}

/** The flow's innermost hold of this name and side that has not been unlocked. It may have been lost. */
export function innermostHold(lock: Lockable, frame: Frame | undefined): BaseHold | undefined {
  if (!frame) return undefined;
  const isOpen = (hold: BaseHold): boolean => !hold.released && hold.lock.sameAs(lock);
  const { hold } = frame.attempt;
  if (hold && isOpen(hold)) return hold;
  const only = frame.length > LONG_CHAIN ? onlyHold(lock) : undefined;
  if (only?.attempt && isOpen(only) && frame.attempt.lineage.follows(only.attempt.lineage)) return only;
  return findHold(frame, lock.key, isOpen);
}

/** The flow's valid holds of this name and side, innermost first. */
export function validHolds(lock: Lockable, frame: Frame | undefined): BaseHold[] {
  const holds = new Set<BaseHold>();
  findHold(frame, lock.key, (hold) => {
    if (hold.lock.sameAs(lock) && hold.isValid()) holds.add(hold);
    return false;
  });
  return [...holds];
}

/** The hold that `unlock()` and `extend()` mean, by the three cases of docs/ownership.md. */
export function holdToUnlock(lock: Lockable, frame: Frame | undefined): BaseHold | undefined {
  const innermost = innermostHold(lock, frame);
  const isScoped = innermost?.attempt?.scoped === true;
  if (innermost && !isScoped && innermost === frame?.attempt.hold) return innermost;
  const takenSince = (from: Frame | undefined): BaseHold | undefined =>
    from && lock.open.find((hold) => hold.attempt?.lineage.follows(from.attempt.lineage) === true);
  // `withLock` releases its own hold, so inside it `unlock()` first means a hold that a helper took.
  if (innermost) return (isScoped && takenSince(frame)) || (isShielded(innermost, lock, frame) ? undefined : innermost);
  const record = latestAttempt(lock, frame);
  return takenSince(frame) ?? (record ? takenSince(record) : lock.open.first);
}

function latestAttempt(lock: Lockable, frame: Frame | undefined): Frame | undefined {
  let at = frame;
  while (at && !at.attempt.lock.sameAs(lock)) at = at.parent;
  return at;
}

/**
 * Whether `unlock()` comes from the `finally` of a failed re-entry, and so cannot mean the enclosing `hold`:
 * because `withLock` will release that, or because the sibling that caused the failure is still inside it.
 */
function isShielded(hold: BaseHold, lock: Lockable, frame: Frame | undefined): boolean {
  const hasSibling = hold instanceof LockHold && (hold.tenure.writer?.order ?? 0) > hold.order;
  if (!hasSibling && !hold.origin?.scoped) return false;
  const { attempt } = latestAttempt(lock, frame) ?? {};
  return attempt !== undefined && !attempt.succeeded && attempt.lineage.order > (hold.origin?.lineage.order ?? 0);
}

function onlyHold({ engine, key }: Lockable): BaseHold | undefined {
  const grants = engine.lines.get(key)?.grants;
  const tenure = grants?.size === 1 ? grants.first?.holder : undefined;
  return tenure instanceof Tenure && tenure.holds.length === 1 ? tenure.holds[0] : undefined;
}
