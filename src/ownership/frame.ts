import type { Attempt } from './attempt.js';
import { SHARED_BY_FLOWS } from './lockable.js';

/** Finished attempts that stay on record, so that their flow's late `unlock()` frees nobody else's hold. */
const MOST_REMEMBERED = 32;
const SLACK = 8;

/** A flow's attempts, newest first. Flows that fork share the older part. */
export interface Frame {
  readonly attempt: Attempt;
  /** Inside `withLock` or `hold.run`, where the flow re-enters through any object of the name. */
  readonly scoped: boolean;
  parent: Frame | undefined;
  length: number;
  /** The length at which finished attempts are dropped, so that an endless loop stays flat. */
  limit: number;
}

export function extend(parent: Frame | undefined, attempt: Attempt, scoped: boolean): Frame {
  // A loop on one lock replaces its record each time round.
  if (parent?.attempt.lock === attempt.lock && parent.attempt.isOver)
    return link(parent.parent, attempt, scoped, parent.limit);
  if (parent && parent.length >= parent.limit) compact(parent);
  return link(parent, attempt, scoped, parent?.limit ?? SLACK);
}

function link(parent: Frame | undefined, attempt: Attempt, scoped: boolean, limit: number): Frame {
  return { attempt, scoped, parent, length: (parent?.length ?? 0) + 1, limit };
}

/** Copies what it keeps, because other flows see the older frames from other places. */
function compact(head: Frame): void {
  const kept: Frame[] = [];
  const remembered: object[] = head.attempt.isOver ? [head.attempt.lock] : [];
  for (let frame = head.parent; frame; frame = frame.parent) {
    const { isOver, lock } = frame.attempt;
    if (isOver) {
      // An object that nobody else has used has no other hold to free.
      if (lock.trail !== SHARED_BY_FLOWS || remembered.length === MOST_REMEMBERED || remembered.includes(lock))
        continue;
      remembered.push(lock);
    }
    kept.push(frame);
  }
  head.limit = 2 * kept.length + SLACK;
  head.length = kept.length + 1;
  head.parent = kept.reduceRight<Frame | undefined>(
    (parent, { attempt, scoped }) => link(parent, attempt, scoped, head.limit),
    undefined,
  );
}
