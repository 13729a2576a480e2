import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { LockSpec } from '../core/backend.js';
import type { BaseHold } from '../ownership/hold.js';
import type { Inside } from '../ownership/lockable.js';
import type { Monitor } from '../ownership/monitor.js';
import { describe, quote } from '../support/describe.js';
import { addTo } from '../support/list.js';
import { BaseLock, limitLockArguments } from './base-lock.js';
import type { Context } from './context.js';
import { createLock } from './create-lock.js';
import { checkMemberCount, GroupLock, listNames, overlap } from './group-lock.js';
import { inRounds } from './rounds.js';
import { SingleLock } from './single-lock.js';
import { takeAll } from './take-all.js';

/** For how long a multi-lock that has met a rival leaves out its try for all members at once. */
const CONTENDED_FOR = 1000;
/** The names of each client's multi-locks that have. */
const contended = new WeakMap<Monitor, Set<string>>();

/** Several locks, held all or none. Its members are in name order, without duplicates. */
export class MultiLock extends GroupLock {
  /** The members as they were given. */
  private readonly given: readonly BaseLock[];
  /** The members in the order in which they are waited for. */
  private readonly order: readonly BaseLock[];

  constructor(args: readonly unknown[], context: Context) {
    if (context.core.backend.keepsOrder && args.length === 2 && typeof args[0] === 'string' && Array.isArray(args[1])) {
      throw new TypeError(
        'In Redisson, getMultiLock(group, values) is another kind of lock, which this one would not exclude. ' +
          'Use getMultiLock(lock1, lock2, ...) on both sides.',
      );
    }
    const given = args.flat().flatMap((member) => {
      if (typeof member === 'string') return createLock(context, member) as BaseLock;
      if (member instanceof BaseLock) return member instanceof MultiLock ? member.given : member;
      throw new TypeError(`A multi-lock's member must be a name or a Lock, not ${describe(member)}.`);
    });
    const members = arrange([...given]);
    super(listNames(members.map(({ name }) => name)), members, members.length);
    this.given = given;
    this.order = members.some(keepsOrder) ? inOrderOf(given, members) : members;
  }

  acquire(options: AcquireOptions, inside: Inside | undefined, callback: Callback<BaseHold>): Cancellable {
    const { monitor, order } = this;
    // A try takes a free lock even when it is another library's turn, so a stream of tries would starve that.
    const takesTurns = order !== this.members && options.until > options.startedAt;
    return inRounds(monitor.scheduler, options, callback, (round) => {
      if (takesTurns && round.number === 2) this.noteRival();
      const atOnce = round.number === 1 && !(takesTurns && contended.get(monitor)?.has(this.name));
      return takeAll(round, this, order, options, inside, atOnce);
    });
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

  private noteRival(): void {
    const { monitor, name } = this;
    const names = contended.get(monitor) ?? new Set();
    if (names.has(name)) return;
    contended.set(monitor, names.add(name));
    monitor.scheduler.at(monitor.scheduler.now() + CONTENDED_FOR, () => names.delete(name), true);
  }
}

function keepsOrder(lock: BaseLock): boolean {
  return lock instanceof SingleLock && lock.core.backend.keepsOrder === true;
}

/** Each member stands where its name first does in `given`. */
function inOrderOf(given: readonly BaseLock[], members: readonly BaseLock[]): BaseLock[] {
  const byName = new Map<string, BaseLock[]>(given.map(({ name }) => [name, []]));
  for (const member of members) addTo(byName, member.name, member);
  return [...byName.values()].flat();
}

function arrange(locks: BaseLock[]): BaseLock[] {
  checkMemberCount(locks.length, 'multi-lock');
  locks.sort((a, b) => (a.name === b.name ? strengthOf(b) - strengthOf(a) : a.name < b.name ? -1 : 1));
  return locks.filter((lock, index) => {
    for (let at = index - 1; locks[at]?.name === lock.name; at--) {
      const earlier = locks[at] as BaseLock;
      if (!overlap(earlier, lock)) continue;
      if (singleSpec(earlier)?.owner === singleSpec(lock)?.owner) return false;
      throw new TypeError(`A multi-lock cannot hold ${quote(lock.name)} for two owners at once.`);
    }
    return true;
  });
}

/** Of two members on one lock, the stronger stands for both. */
function strengthOf(lock: BaseLock): number {
  const spec = singleSpec(lock);
  return Number(!spec?.weight) + Number(spec?.fenced ?? false);
}

function singleSpec(lock: BaseLock): LockSpec | undefined {
  return lock instanceof SingleLock ? lock.spec : undefined;
}

limitLockArguments(MultiLock);
