// The grant rule, the same for every type of lock: grant from the head of the queue while the head fits.

import type { CallContext } from './call.js';
import { type Entry, WHOLE } from './entry.js';
import { LAPSE, type MemoryLock } from './lock.js';

/** An expiry nearer than this could pass before the head's next check-in. */
const SOON = 2000;

export function isDead({ client }: Entry, call: CallContext): boolean {
  if (client.id === call.caller.id) return false;
  return client.seenAt + LAPSE < call.now || (client.listening && !call.isSubscribed(client.id));
}

/**
 * A named owner does not queue behind itself: it shares the hold that it has, and reads beside its own write.
 * Returns whether the request has left the queue.
 */
export function admitOwner(lock: MemoryLock, entry: Entry, now: number): boolean {
  const holder = lock.findHolderFor(entry.owner, entry.weight, now);
  if (holder) lock.share(holder, entry, now);
  else if (lock.findHolderFor(entry.owner, WHOLE, now)) lock.addHolder(entry, now);
  return entry.list !== lock.queue;
}

/** The request `asker` learns of its grant from its reply, and every other from a message. */
export function grantFromHead(lock: MemoryLock, call: CallContext, asker?: string): void {
  // An owner that has just been granted the lock may stand next in the queue too.
  let grantedToOwner = false;
  let step = 0;
  for (let head = lock.queue.first; head && (grantedToOwner || lock.free > 0); head = lock.queue.first) {
    if (!call.budget.allows(++step)) {
      call.budget.unfinished = true;
      return;
    }
    const { id } = head;
    // A latch's waiter that is only cut off must find that it has passed, even if a new count is set by then.
    if (lock.kind !== 'latch' && isDead(head, call)) {
      lock.drop(head);
    } else if (admitOwner(lock, head, call.now)) {
      if (id !== asker) call.tell({ kind: 'expiring', id, checkIn: 0 });
    } else if (head.weight <= lock.free) {
      lock.addHolder(head, call.now);
      grantedToOwner = head.owner !== undefined;
      if (id !== asker) call.tell({ kind: 'granted', id, name: lock.name, expiry: head.expiry, token: head.token });
    } else {
      return;
    }
  }
}

export function untilNextExpiry({ earliestExpiry }: MemoryLock, now: number): number {
  return earliestExpiry === undefined ? LAPSE : Math.max(earliestExpiry - now, 0) + 1;
}

/** The head takes over from a holder that never releases, so it has to know when to look. */
export function warnHeadOfExpiry(lock: MemoryLock, call: CallContext): void {
  const checkIn = untilNextExpiry(lock, call.now);
  if (lock.queue.first && checkIn <= SOON) call.tell({ kind: 'expiring', id: lock.queue.first.id, checkIn });
}
