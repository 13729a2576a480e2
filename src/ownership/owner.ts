import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { Lease } from '../core/lease.js';
import type { Alarm } from '../core/scheduler.js';
import { NotHeldError } from '../errors.js';
import { List, ListNode } from '../support/list.js';
import { NativePromise } from '../support/promises.js';
import { BaseOwner, SingleHold, type SingleSource } from './base-owner.js';
import type { BaseHold } from './hold.js';

const DONE = NativePromise.resolve();

/** The first hold of an `Owner`, or a re-entry. */
export class LockHold extends SingleHold {
  declare readonly owner: Owner;
  /** Where its owner lists it. */
  place = 0;
  readonly exclusive: boolean;

  constructor(
    lock: SingleSource,
    owner: Owner,
    renewed: boolean,
    /** The holds directly inside which it was taken. */
    public outer: readonly LockHold[],
  ) {
    super(lock, owner, renewed);
    this.exclusive = lock.spec.weight === undefined;
  }

  override get token(): number | undefined {
    return this.exclusive ? this.owner.lease.token : undefined;
  }

  isValid(): boolean {
    return !this.ended && this.owner.lease.isValid();
  }

  protected prolong(lease: number): Promise<void> {
    return this.loss ? NativePromise.reject(this.loss) : this.owner.lease.extend(lease);
  }

  protected giveUp(): Promise<void> {
    // Otherwise holds that overlap hand over hand would form an endless chain.
    if (this.outer.length > 0) this.outer = this.outer.flatMap((hold) => (hold.released ? hold.outer : hold));
    return this.owner.leave(this);
  }
}

const OUTERMOST: readonly LockHold[] = [];

/** Adds the open holds among `holds` and those around them to `found`. */
export function withOuter(holds: readonly LockHold[], found = new Set<LockHold>()): Set<LockHold> {
  const todo = [...holds];
  for (let hold = todo.pop(); hold; hold = todo.pop()) {
    if (found.has(hold)) continue;
    if (!hold.released) found.add(hold);
    todo.push(...hold.outer);
  }
  return found;
}

/** A re-entry that waits for a sibling to finish. */
class Sibling extends ListNode<Sibling> implements Alarm, Cancellable {
  position = -1;
  private sequel: Cancellable | undefined = undefined;

  constructor(
    readonly lock: SingleSource,
    readonly outer: readonly LockHold[],
    readonly options: AcquireOptions,
    readonly callback: Callback<BaseHold>,
  ) {
    super();
  }

  ring(): void {
    this.cancel();
    this.callback.refused();
  }

  /** Stops waiting here, and goes on as whatever `start` begins. */
  goOn(start: () => Cancellable | undefined): void {
    this.cancel();
    this.sequel = start();
  }

  cancel(): void {
    this.sequel?.cancel();
    this.unlink();
    this.lock.core.scheduler.clear(this);
  }
}

/** One task's time with a lock: its first hold and its re-entries. The lease is released with the last of them. */
export class Owner extends BaseOwner {
  /** The open holds, in no order. */
  private holds!: LockHold[];
  private writers = 0;
  private siblings: List<Sibling> | undefined = undefined;
  /** Ends the wait at a condition for which the lease has been given up. */
  private endWait: ((error: Error) => void) | undefined = undefined;

  get newest(): LockHold | undefined {
    return this.holds.reduce<LockHold | undefined>((a, b) => (a && a.order > b.order ? a : b), undefined);
  }

  get reads(): boolean {
    return this.holds.length > this.writers;
  }

  /** Whether any hold that is open lies outside `outer` and conflicts with a new one. */
  hasSibling(outer: readonly LockHold[], exclusive: boolean): boolean {
    const own = [...withOuter(outer)];
    return exclusive ? own.length < this.holds.length : own.filter((hold) => hold.exclusive).length < this.writers;
  }

  /** Re-enters from inside `outer`. Conflicting holds that start side by side take turns. */
  reenter(
    lock: SingleSource,
    outer: readonly LockHold[],
    options: AcquireOptions,
    callback: Callback<BaseHold>,
  ): Cancellable | undefined {
    if (!this.hasSibling(outer, lock.spec.weight === undefined)) return this.admit(lock, outer, options, callback);
    if (options.until <= options.startedAt) {
      callback.refused();
      return undefined;
    }
    const sibling = new Sibling(lock, outer, options, callback);
    this.siblings ??= new List();
    this.siblings.push(sibling);
    lock.core.scheduler.set(sibling, options.until);
    return sibling;
  }

  leave(hold: LockHold): Promise<void> {
    const { lease, holds, endWait } = this;
    const time = this.lock.core.scheduler.now();
    const valid = lease.isValid(time);
    const last = holds.pop() as LockHold;
    if (last !== hold) {
      holds[hold.place] = last;
      last.place = hold.place;
    }
    if (hold.exclusive) this.writers--;
    hold.markReleased();
    if (endWait) {
      hold.stopRenewing();
      if (this.writers === 0) endWait(new NotHeldError(this.lock.name));
      return DONE;
    }
    if (this.siblings) this.admitSiblings(this.siblings);
    if (holds.length === 0 && (valid || lease.loss)) return this.release(time);
    if (!valid) return hold.loss ? NativePromise.reject(hold.loss) : DONE;
    hold.stopRenewing();
    return hold.exclusive && this.writers === 0 ? lease.downgrade() : DONE;
  }

  /** Gives the lease up for a wait at a condition. The holds stay open, and are not valid until `resume`. */
  suspend(endWait: (error: Error) => void): Promise<void> {
    this.endWait = endWait;
    const released = this.release(this.lock.core.scheduler.now());
    for (const sibling of this.siblings?.drain() ?? []) {
      sibling.goOn(() => sibling.lock.request(sibling.options, sibling.callback));
    }
    return released;
  }

  resume(lease: Lease): void {
    this.endWait = undefined;
    this.adopt(lease);
    if (!this.renewed) lease.renewTo(0);
    this.reportAcquired(lease.options.startedAt);
  }

  /** The lock cannot be had back after `suspend`. */
  failToResume(error: Error): void {
    if (!this.endWait) return;
    this.endWait = undefined;
    if (this.holds.length > 0) this.lost(error);
  }

  override lost(error: Error): void {
    this.failSiblings(error);
    for (const hold of [...this.holds]) hold.lose(error);
    super.lost(error);
  }

  closing(error: Error): void {
    this.failSiblings(error);
    for (const hold of [...this.holds]) hold.abort(error);
  }

  protected firstHold(renewed: boolean): LockHold {
    const hold = new LockHold(this.lock, this, renewed, OUTERMOST);
    this.holds = [hold];
    if (hold.exclusive) this.writers++;
    return hold;
  }

  private admit(
    lock: SingleSource,
    outer: readonly LockHold[],
    options: AcquireOptions,
    callback: Callback<BaseHold>,
  ): Cancellable | undefined {
    const further = new Set(outer.flatMap((each) => each.outer));
    const nearest = outer.filter((each) => !further.has(each));
    const hold = new LockHold(lock, this, options.renewed, nearest);
    hold.place = this.holds.push(hold) - 1;
    if (hold.exclusive) this.writers++;
    return this.giveOut(hold, options, callback);
  }

  private admitSiblings(siblings: List<Sibling>): void {
    for (let sibling = siblings.first, next = sibling; sibling; sibling = next) {
      const { lock, outer, options, callback } = sibling;
      const exclusive = lock.spec.weight === undefined;
      next = sibling.next;
      if (this.hasSibling(outer, exclusive)) continue;
      sibling.goOn(() => this.admit(lock, outer, options, callback));
      if (exclusive) return;
    }
  }

  private failSiblings(error: Error): void {
    for (const sibling of this.siblings?.drain() ?? []) {
      sibling.cancel();
      sibling.callback.failed(error);
    }
  }
}
