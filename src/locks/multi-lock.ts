import type { Terms } from '../engine/claim.js';
import type { Frame } from '../ownership/frame.js';
import type { HoldTaker } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { describe } from '../support/describe.js';
import { BaseLock } from './base-lock.js';
import { Gathering } from './gathering.js';
import { checkMemberCount, GroupLock, listNames, overlap } from './group-lock.js';
import { SingleLock } from './single-lock.js';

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
  // The write side sorts first, and stands for the read side too.
  locks.sort((a, b) => (a.name === b.name ? Number(isReader(a)) - Number(isReader(b)) : a.name < b.name ? -1 : 1));
  return locks.filter((lock, index) => {
    for (let earlier = index - 1; locks[earlier]?.name === lock.name; earlier--) {
      if (overlap(locks[earlier] as BaseLock, lock)) return false;
    }
    return true;
  });
}

function isReader(lock: BaseLock): boolean {
  return lock instanceof SingleLock && !lock.claim.mode.exclusive;
}
