import type { Mode } from '../engine/claim.js';
import type { Lockable } from '../ownership/lockable.js';
import { quote } from '../support/describe.js';
import { BaseLock } from './base-lock.js';
import { SingleLock } from './single-lock.js';

const MOST_MEMBERS = 10_000;

/** A lock made of others. */
export abstract class GroupLock extends BaseLock {
  constructor(
    name: string,
    readonly members: readonly BaseLock[],
  ) {
    super((members[0] as BaseLock).engine, name, '');
    for (const member of members) {
      const mode = modeOf(member);
      if (mode?.polled && mode.traits.owner) {
        const why = 'its key cannot tell a failed attempt, which must be undone, from what the owner held before';
        throw new TypeError(`The spin lock ${quote(member.name)} cannot be a member with a named owner: ${why}.`);
      }
    }
  }

  sameAs(other: Lockable): boolean {
    if (other === this) return true;
    if (!(other instanceof GroupLock) || other.constructor !== this.constructor) return false;
    const { members } = other;
    return members.length === this.members.length && members.every((member, at) => this.members[at]?.sameAs(member));
  }

  trackFlows(): void {
    for (const member of this.members) member.trackFlows();
  }
}

export function checkMemberCount(count: number, what: string): void {
  if (count === 0 || count > MOST_MEMBERS) {
    throw new RangeError(`A ${what} needs from 1 to ${MOST_MEMBERS} members, not ${count}.`);
  }
}

export function listNames(names: readonly string[]): string {
  return names.slice(0, 3).join(', ') + (names.length > 3 ? ` and ${names.length - 3} more` : '');
}

/** Whether both are kept under one key of one server, or are made of the same locks. */
export function overlap(a: BaseLock, b: BaseLock): boolean {
  if (b.key === '') return a.sameAs(b);
  return a.key === b.key && a.engine.store.address === b.engine.store.address;
}

export function modeOf(lock: BaseLock): Mode | undefined {
  return lock instanceof SingleLock ? lock.claim.mode : undefined;
}
