import { DeadlockError } from '../errors.js';
import type { Frame } from './frame.js';
import type { BaseHold } from './hold.js';
import { LockHold } from './lock-hold.js';
import type { HoldTaker, Lockable } from './lockable.js';
import { findHold } from './lookup.js';

interface Reenterable extends Lockable {
  readonly reentrant: boolean;
  readonly pair?: object;
}

/**
 * The hold inside which the flow may take `lock` again. Without one, the request is a rival and goes to Redis.
 * Throws if the flow reads and asks to write.
 */
export function holdToReenter(
  lock: Reenterable,
  exclusive: boolean,
  frame: Frame,
  taker: HoldTaker,
): LockHold | undefined {
  const { engine, key, pair } = lock;
  if (!engine.lines.get(key)?.grants.size) return undefined;
  let own: BaseHold | undefined;
  let reads = false;
  const outer = findHold(frame, key, (hold, { scoped }) => {
    if (!(hold instanceof LockHold) || hold.lock.engine !== engine || !hold.isValid()) return false;
    own = hold;
    const sameObject = hold.lock === lock || (pair !== undefined && (hold.lock as Reenterable).pair === pair);
    if (!lock.reentrant || !(scoped || sameObject)) return false;
    reads = !hold.exclusive;
    return hold.exclusive || !exclusive;
  });
  if (outer instanceof LockHold) {
    // `hold.run` can put an outer hold in front of a deeper one that the flow also has.
    const { writer } = outer.tenure;
    return writer && writer.order > outer.order && findHold(frame, key, (hold) => hold === writer) ? writer : outer;
  }
  if (reads)
    throw new DeadlockError(lock.name, 'a reader cannot upgrade. Release the read lock first, or start as a writer.');
  if (own) taker.rivals(own);
  return undefined;
}
