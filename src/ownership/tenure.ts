import type { Grant } from '../engine/grant.js';
import { NotHeldError } from '../errors.js';
import type { HoldMode } from '../events.js';
import type { Abortable } from '../support/abort.js';
import { now } from '../support/time.js';
import { BaseTenure, type Entry } from './base-tenure.js';
import { LockHold } from './lock-hold.js';
import type { Lockable } from './lockable.js';
import { Turns } from './turns.js';

const DONE = Promise.resolve();

/** One flow's tenure: its outermost hold and the re-entries. The grant is released with the last of them. */
export class Tenure extends BaseTenure {
  /** The open holds, in no order. */
  readonly holds: LockHold[];
  /** The innermost open exclusive hold. */
  writer: LockHold | undefined;
  private entries = 0;
  private turns: Turns | undefined = undefined;
  /** The wait at a condition for which the grant has been given up. */
  private sleep: Abortable | undefined = undefined;
  private readonly firstLease: number;

  constructor(lock: Lockable, grant: Grant, mode: HoldMode) {
    super(lock, grant, mode);
    const hold = new LockHold(lock, this, 0, mode === 'exclusive', grant.renewal > 0);
    this.holds = [hold];
    this.writer = hold.exclusive ? hold : undefined;
    this.firstLease = grant.lease;
  }

  first(): LockHold {
    return this.holds[0] as LockHold;
  }

  /** Re-enters from inside `outer`. Exclusive holds that start side by side take turns. */
  reenter(outer: LockHold, entry: Entry): Abortable | undefined {
    if (!entry.exclusive || this.isTurnOf(outer)) return this.admit(entry);
    this.turns ??= new Turns(this.lock.engine);
    return this.turns.wait(outer, entry);
  }

  leave(hold: LockHold): Promise<void> {
    if (this.sleep) return this.leaveAsleep(hold, this.sleep);
    const { grant } = this;
    const time = now();
    const valid = grant.isValid(time);
    this.remove(hold);
    const next = hold.exclusive ? this.turns?.takeNext((outer) => this.isTurnOf(outer)) : undefined;
    if (next) this.admit(next);
    if (this.holds.length === 0) {
      const released = grant.release(time);
      if (valid) this.reportRelease(time);
      return released;
    }
    if (!valid) return Promise.reject(grant.loss);
    hold.stopRenewing();
    return hold.exclusive && !this.writer ? grant.downgrade() : DONE;
  }

  /** What to ask for in order to have the lock back after a sleep. A lease of 0 is renewed. */
  wishAfterSleep(): { lease: number; fenced: boolean } {
    const lease = this.renewed ? 0 : Math.max(this.firstLease, Math.ceil(this.grant.deadline - now()));
    return { lease, fenced: this.token !== undefined };
  }

  /** Gives the grant up and keeps the holds, which are not valid until `resume`. */
  suspend(sleep: Abortable): Promise<void> {
    const time = now();
    if (!this.grant.isValid(time)) return Promise.reject(this.grant.loss ?? new NotHeldError(this.lock.name));
    this.sleep = sleep;
    // Another flow's `unlock()` must mean whoever has the lock meanwhile.
    for (const hold of this.holds) hold.unlink();
    this.reportRelease(time);
    const released = this.grant.release(time);
    this.turns?.sendAway();
    return released;
  }

  resume(grant: Grant): void {
    this.sleep = undefined;
    this.adopt(grant);
    if (!this.renewed) grant.renewWith(0);
    for (const hold of this.holds.toSorted((a, b) => a.order - b.order)) {
      if (hold.attempt?.scoped === false) hold.lock.open.push(hold);
    }
  }

  /** Ends a sleep after which the lock cannot be had back. */
  failSleep(sleep: Abortable, error: Error): void {
    if (this.sleep !== sleep) return;
    this.sleep = undefined;
    this.grant.loss = error;
    if (this.holds.length > 0) this.lost(error);
  }

  override lost(error: Error): void {
    this.turns?.failAll(error);
    for (const hold of [...this.holds]) hold.lose(error);
    super.lost(error);
  }

  closing(error: Error): void {
    this.turns?.failAll(error);
    for (const hold of [...this.holds]) hold.abort(error);
  }

  private leaveAsleep(hold: LockHold, sleep: Abortable): Promise<void> {
    this.remove(hold);
    hold.stopRenewing();
    if (!this.writer) sleep.cancel(new NotHeldError(this.lock.name));
    return DONE;
  }

  private isTurnOf(outer: LockHold): boolean {
    return (this.writer?.order ?? 0) <= outer.order;
  }

  private remove(hold: LockHold): void {
    hold.markReleased();
    const last = this.holds.pop() as LockHold;
    if (last !== hold) {
      this.holds[hold.index] = last;
      last.index = hold.index;
    }
    while (this.writer?.released) this.writer = this.writer.outerWriter;
  }

  private admit(entry: Entry): Abortable | undefined {
    const hold = new LockHold(entry.lock, this, ++this.entries, entry.exclusive, entry.terms.renewed);
    hold.index = this.holds.push(hold) - 1;
    if (entry.exclusive) [hold.outerWriter, this.writer] = [this.writer, hold];
    return this.hand(hold, entry);
  }
}
