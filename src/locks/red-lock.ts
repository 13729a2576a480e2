import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { BaseHold } from '../ownership/hold.js';
import type { Inside } from '../ownership/lockable.js';
import { describe, quote } from '../support/describe.js';
import { quorum } from '../support/promises.js';
import { BaseLock, limitLockArguments } from './base-lock.js';
import { checkMemberCount, GroupLock, listNames, overlap } from './group-lock.js';
import { inRounds } from './rounds.js';
import { PATIENCE, takeQuorum } from './take-quorum.js';

/** Locks on independent servers, held when a majority of them is. */
export class RedLock extends GroupLock {
  constructor(
    given: readonly unknown[],
    readonly commandTimeout: number,
  ) {
    const members = checkMembers(given);
    super(listNames([...new Set(members.map(({ name }) => name))]), members, (members.length >> 1) + 1);
  }

  acquire(options: AcquireOptions, inside: Inside | undefined, callback: Callback<BaseHold>): Cancellable {
    const late = { answers: 0 };
    return inRounds(this.monitor.scheduler, options, callback, (round) =>
      takeQuorum(round, this, options, inside, late),
    );
  }

  async isLocked(): Promise<boolean> {
    return (await this.remainTimeToLive()) >= 0;
  }

  /** Until too few are left. A server that does not answer may hold as long as any other. */
  async remainTimeToLive(): Promise<number> {
    const times = (await this.askMajority((member) => member.remainTimeToLive())).sort((a, b) => b - a);
    return times[Math.max(0, this.needed - 1 - (this.members.length - times.length))] as number;
  }

  async forceUnlock(): Promise<boolean> {
    return (await this.askMajority((member) => member.forceUnlock())).includes(true);
  }

  private askMajority<Value>(ask: (member: BaseLock) => Promise<Value>): Promise<Value[]> {
    const { scheduler } = this.monitor;
    return quorum(this.members.map(ask), this.needed, (finish) =>
      scheduler.pauseUntil(scheduler.now() + PATIENCE, finish),
    );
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

limitLockArguments(RedLock);
