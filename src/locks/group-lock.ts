import type { HoldSource } from '../ownership/hold.js';
import type { Inside, SelfWait } from '../ownership/lockable.js';
import type { LockHold, Owner } from '../ownership/owner.js';
import { quote } from '../support/describe.js';
import { addTo } from '../support/list.js';
import { BaseLock } from './base-lock.js';
import { SingleLock } from './single-lock.js';

const MOST_MEMBERS = 10_000;

/** A lock made of others, which is held when `needed` of them are. */
export abstract class GroupLock extends BaseLock {
  private membersByName: Map<string, BaseLock[]> | undefined = undefined;

  constructor(
    name: string,
    readonly members: readonly BaseLock[],
    readonly needed: number,
  ) {
    super((members[0] as BaseLock).monitor, name, [...new Set(members.flatMap((member) => member.names))], true);
    const named = members.find((member) => member instanceof SingleLock && !member.queues && member.spec.owner);
    if (named) {
      const why = 'its key cannot tell a failed attempt, which must be undone, from what the owner held before';
      throw new TypeError(`The spin lock ${quote(named.name)} cannot be a member with a named owner: ${why}.`);
    }
  }

  sameAs(other: HoldSource): boolean {
    if (other === this) return true;
    if (!(other instanceof GroupLock) || other.constructor !== this.constructor) return false;
    const { members } = other;
    return members.length === this.members.length && members.every((member, at) => this.members[at]?.sameAs(member));
  }

  relationTo(hold: LockHold): 'reenters' | 'competes' | undefined {
    if (!this.membersByName) {
      this.membersByName = new Map();
      for (const member of this.members) for (const name of member.names) addTo(this.membersByName, name, member);
    }
    const relations = this.membersByName.get(hold.name)?.map((member) => member.relationTo(hold));
    return relations?.includes('reenters') ? 'reenters' : relations?.find(Boolean);
  }

  findSelfWait(inside: Inside): SelfWait | undefined {
    const found = this.members.flatMap((member) => member.findSelfWait(inside) ?? []);
    // A RedLock can do without a minority, so this is the first member beyond that.
    return found.sort((a, b) => Number(b.certain) - Number(a.certain))[this.members.length - this.needed];
  }

  /** Not those of a partial set that is still being gathered. */
  owners(): Owner[] {
    return this.members.flatMap((member) => member.owners()).filter((owner) => owner.holds.at(-1)?.parent);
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

/** Whether two members of one name are the same lock in the backend, or are made of the same locks. */
export function overlap(a: BaseLock, b: BaseLock): boolean {
  if (a instanceof SingleLock && b instanceof SingleLock) return a.core.backend.address === b.core.backend.address;
  return a.sameAs(b);
}
