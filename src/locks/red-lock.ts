import type { Terms } from '../engine/claim.js';
import type { Frame } from '../ownership/frame.js';
import type { HoldTaker } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { describe, quote } from '../support/describe.js';
import { quorum } from '../support/quorum.js';
import { BaseLock } from './base-lock.js';
import { checkMemberCount, GroupLock, listNames, overlap } from './group-lock.js';
import { PATIENCE, Voting } from './voting.js';

/** Locks on independent servers, held when a majority of them is. */
export class RedLock extends GroupLock {
  readonly majority: number;

  constructor(given: readonly unknown[]) {
    const members = checkMembers(given);
    super(listNames([...new Set(members.map(({ name }) => name))]), members);
    this.majority = (members.length >> 1) + 1;
  }

  take(terms: Terms, frame: Frame | undefined, taker: HoldTaker): Abortable {
    return new Voting(this, terms, frame, taker).start();
  }

  async isLocked(): Promise<boolean> {
    return (await this.remainTimeToLive()) >= 0;
  }

  /** Until too few are left. A server that does not answer may hold as long as any other. */
  async remainTimeToLive(): Promise<number> {
    const times = (await this.canvass((member) => member.remainTimeToLive())).sort((a, b) => b - a);
    return times[Math.max(0, this.majority - 1 - (this.members.length - times.length))] as number;
  }

  async forceUnlock(): Promise<boolean> {
    return (await this.canvass((member) => member.forceUnlock())).includes(true);
  }

  private canvass<Value>(ask: (member: BaseLock) => Promise<Value>): Promise<Value[]> {
    return quorum(this.members.map(ask), this.majority, PATIENCE);
  }
}

function checkMembers(given: readonly unknown[]): BaseLock[] {
  checkMemberCount(given.length, 'RedLock');
  const byName = new Map<string, BaseLock[]>();
  return given.map((member) => {
    if (!(member instanceof BaseLock)) {
      throw new TypeError(`A RedLock's member must be a Lock, each from a client of its own, not ${describe(member)}.`);
    }
    const namesakes = byName.get(member.name) ?? [];
    if (namesakes.some((other) => overlap(other, member))) {
      throw new RangeError(`Two members are the lock ${quote(member.name)} on one server. Give each its own server.`);
    }
    byName.set(member.name, [...namesakes, member]);
    return member;
  });
}
