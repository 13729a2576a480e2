export { randomUUID as newName } from 'node:crypto';

export const DIRECTIONS = [
  ['Java', 'Node'],
  ['Node', 'Java'],
];

/** A type that is held, and one that it must keep out. */
export const CONFLICTS = [
  ['plain', 'plain'],
  ['fenced', 'fenced'],
  ['fair', 'fair'],
  ['write', 'write'],
  ['write', 'read'],
  ['read', 'write'],
  ['multi', 'multi'],
];

/** Redisson cannot force a multi-lock open, nor say whether it is locked. */
export const SINGLE_CONFLICTS = CONFLICTS.filter(([held]) => held !== 'multi');

/** Longer than any test, so that no waiter is woken by the timer that it sets for the lease's end. */
export const LONG_LEASE = { lease: 60_000 };

/** A wait that is meant to run out. Redisson throws if it has not even subscribed by then. */
export const BRIEF_WAIT = 300;
