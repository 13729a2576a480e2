import type { Frame } from './frame.js';
import type { BaseHold } from './hold.js';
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
  if (innermost) return isShielded(innermost, lock, frame) ? undefined : innermost;
  let record = frame;
  while (record && !record.attempt.lock.sameAs(lock)) record = record.parent;
  const descendsFrom = (from: Frame | undefined) => (hold: BaseHold) =>
    from !== undefined && hold.attempt?.lineage.follows(from.attempt.lineage) === true;
  return lock.open.find(descendsFrom(frame)) ?? (record ? lock.open.find(descendsFrom(record)) : lock.open.first);
}

/** After a failed attempt inside `withLock`, the `unlock()` in a `finally` is not meant for the enclosing hold. */
function isShielded(hold: BaseHold, lock: Lockable, frame: Frame | undefined): boolean {
  if (!frame || frame.attempt.hold || !frame.attempt.lock.sameAs(lock)) return false;
  return findHold(frame, lock.key, (other, at) => other === hold && at.scoped) !== undefined;
}

function onlyHold({ engine, key }: Lockable): BaseHold | undefined {
  const grants = engine.lines.get(key)?.grants;
  const tenure = grants?.size === 1 ? grants.first?.holder : undefined;
  return tenure instanceof Tenure && tenure.holds.length === 1 ? tenure.holds[0] : undefined;
}
