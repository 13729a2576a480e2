import type { Terms } from '../engine/claim.js';
import type { Frame } from '../ownership/frame.js';
import type { HoldTaker } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { describe, quote } from '../support/describe.js';
import { BaseLock } from './base-lock.js';
import { Gathering } from './gathering.js';
import { checkMemberCount, GroupLock, listNames, modeOf, overlap } from './group-lock.js';

/** Several locks, held all or none. Its members are in name order, without duplicates. */
export class MultiLock extends GroupLock {
  constructor(given: readonly unknown[], lockOf: (name: string) => BaseLock) {
    const members = arrange(given, lockOf);
    super(listNames(members.map(({ name }) => name)), members);
  }

  take(terms: Terms, frame: Frame | undefined, taker: HoldTaker): Abortable {
    return new Gathering(this, this.members, terms, frame, taker).start();
  }

  async isLocked(): Promise<boolean> {
    return (await Promise.all(this.members.map((member) => member.isLocked()))).includes(true);
  }

  /** Until the first member lapses. */
  async remainTimeToLive(): Promise<number> {
    return Math.min(...(await Promise.all(this.members.map((member) => member.remainTimeToLive()))));
  }

  async forceUnlock(): Promise<boolean> {
    return (await Promise.all(this.members.map((member) => member.forceUnlock()))).includes(true);
  }
}

function arrange(given: readonly unknown[], lockOf: (name: string) => BaseLock): BaseLock[] {
  const locks = given.flatMap((member) => {
    if (typeof member === 'string') return lockOf(member);
    if (member instanceof BaseLock) return member instanceof MultiLock ? member.members : member;
    throw new TypeError(`A multi-lock's member must be a name or a Lock, not ${describe(member)}.`);
  });
  checkMemberCount(locks.length, 'multi-lock');
  locks.sort((a, b) => (a.name === b.name ? strengthOf(b) - strengthOf(a) : a.name < b.name ? -1 : 1));
  return locks.filter((lock, index) => {
    for (let at = index - 1; locks[at]?.name === lock.name; at--) {
      const earlier = locks[at] as BaseLock;
      if (!overlap(earlier, lock)) continue;
      if (modeOf(earlier)?.traits.owner === modeOf(lock)?.traits.owner) return false;
      throw new TypeError(`A multi-lock cannot hold ${quote(lock.name)} for two owners at once.`);
    }
    return true;
  });
}

/** Of two members on one lock, the stronger stands for both. */
function strengthOf(lock: BaseLock): number {
  const mode = modeOf(lock);
  return Number(mode?.exclusive ?? true) + Number(mode?.traits.fenced ?? false);
}
