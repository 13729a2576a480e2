import type { Terms } from '../engine/claim.js';
import type { Frame } from '../ownership/frame.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { describe } from '../support/describe.js';
import { BaseLock } from './base-lock.js';
import { Gathering } from './gathering.js';
import { SingleLock } from './single-lock.js';

const MOST_MEMBERS = 10_000;

/** Several locks, held all or none. */
export class MultiLock extends BaseLock {
  /** In name order, without duplicates. */
  private readonly members: readonly BaseLock[];

  constructor(given: readonly unknown[], lockOf: (name: string) => BaseLock) {
    const members = arrange(given, lockOf);
    const first = members[0] as BaseLock;
    const names = members.slice(0, 3).map(({ name }) => name);
    super(first.engine, names.join(', ') + (members.length > 3 ? ` and ${members.length - 3} more` : ''), '');
    this.members = members;
  }

  static flatten(lock: BaseLock): readonly BaseLock[] | BaseLock {
    return lock instanceof MultiLock ? lock.members : lock;
  }

  sameAs(other: Lockable): boolean {
    if (other === this) return true;
    if (!(other instanceof MultiLock) || other.members.length !== this.members.length) return false;
    return other.members.every((member, index) => this.members[index]?.sameAs(member));
  }

  trackFlows(): void {
    for (const member of this.members) member.trackFlows();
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
    if (member instanceof BaseLock) return MultiLock.flatten(member);
    throw new TypeError(`A multi-lock's member must be a name or a Lock, not ${describe(member)}.`);
  });
  if (locks.length === 0 || locks.length > MOST_MEMBERS) {
    throw new RangeError(`A multi-lock needs from 1 to ${MOST_MEMBERS} members, not ${locks.length}.`);
  }
  // The write side sorts first, and stands for the read side too.
  locks.sort((a, b) => (a.name === b.name ? Number(isReader(a)) - Number(isReader(b)) : a.name < b.name ? -1 : 1));
  return locks.filter((lock, index) => {
    for (let earlier = index - 1; locks[earlier]?.name === lock.name; earlier--) {
      if (covers(locks[earlier] as BaseLock, lock)) return false;
    }
    return true;
  });
}

function isReader(lock: BaseLock): boolean {
  return lock instanceof SingleLock && !lock.claim.mode.exclusive;
}

function covers(earlier: BaseLock, lock: BaseLock): boolean {
  if (lock.key === '') return earlier.sameAs(lock);
  return earlier.key === lock.key && earlier.engine.store.address === lock.engine.store.address;
}
