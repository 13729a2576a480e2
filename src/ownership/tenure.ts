import type { Terms } from '../engine/claim.js';
import type { Grant, Holder } from '../engine/grant.js';
import { ClientClosedError } from '../errors.js';
import type { HoldMode } from '../events.js';
import type { Abortable } from '../support/abort.js';
import { now } from '../support/time.js';
import { LockHold } from './lock-hold.js';
import type { HoldTaker, Lockable } from './lockable.js';
import { type Entry, Turns } from './turns.js';

const DONE = Promise.resolve();

/**
 * One flow's time with a grant: its outermost hold and the re-entries, which Redis never hears of.
 * The grant is released with the last of them.
 */
export class Tenure implements Holder {
  /** The open holds, in no order. */
  readonly holds: LockHold[];
  /** The innermost open exclusive hold. */
  writer: LockHold | undefined;
  private renewers: number;
  private entries = 0;
  private turns: Turns | undefined = undefined;
  private readonly since: number;

  constructor(
    private readonly lock: Lockable,
    private readonly grant: Grant,
    private readonly mode: HoldMode,
  ) {
    const hold = new LockHold(lock, this, 0, mode === 'exclusive', grant.renewal > 0);
    this.holds = [hold];
    this.writer = hold.exclusive ? hold : undefined;
    this.renewers = hold.renewed ? 1 : 0;
    this.since = lock.engine.reporter.wants('released') ? now() : grant.grantedAt;
    grant.holder = this;
  }

  isValid(): boolean {
    return this.grant.isValid();
  }

  extend(lease: number): Promise<void> {
    return this.grant.extend(lease);
  }

  /** Re-enters from inside `outer`. Exclusive holds that start side by side take turns. */
  reenter(outer: LockHold, entry: Entry): Abortable | undefined {
    if (!entry.exclusive || this.isTurnOf(outer)) {
      this.admit(entry);
      return undefined;
    }
    this.turns ??= new Turns(this.lock.engine);
    return this.turns.wait(outer, entry);
  }

  leave(hold: LockHold): Promise<void> {
    const { grant, holds } = this;
    const time = now();
    const valid = grant.isValid(time);
    this.remove(hold);
    const next = hold.exclusive ? this.turns?.takeNext((outer) => this.isTurnOf(outer)) : undefined;
    if (next) this.admit(next);
    if (holds.length === 0) {
      const released = grant.release(time);
      const { engine, name } = this.lock;
      if (valid && engine.reporter.wants('released')) {
        engine.reporter.report('released', { name, mode: this.mode, held: time - this.since });
      }
      return released;
    }
    if (!valid) return Promise.reject(grant.loss);
    hold.stopRenewing();
    return hold.exclusive && !this.writer ? grant.downgrade() : DONE;
  }

  /** One hold fewer wants the grant renewed. */
  dropRenewer(): void {
    if (--this.renewers === 0) this.grant.renewWith(0);
  }

  lost(error: Error): void {
    this.turns?.failAll(error);
    for (const hold of [...this.holds]) hold.lose(error);
    this.lock.engine.reporter.report('lost', { name: this.lock.name, mode: this.mode, error });
  }

  closing(error: Error): void {
    this.turns?.failAll(error);
    for (const hold of [...this.holds]) hold.abort(error);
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

  private admit({ lock, exclusive, terms, taker }: Entry): void {
    const { grant } = this;
    const lease = terms.lease || lock.engine.settings.watchdogTimeout;
    const hold = new LockHold(lock, this, ++this.entries, exclusive, terms.renewed);
    const covered = this.covers(terms, lease);
    hold.index = this.holds.push(hold) - 1;
    if (exclusive) [hold.outerWriter, this.writer] = [this.writer, hold];
    if (hold.renewed) {
      this.renewers++;
      grant.renewWith(Math.max(lease, grant.renewal));
    }
    if (lock.engine.closing) hold.abort(new ClientClosedError(lock.name));
    if (covered) taker.granted(hold);
    else this.lengthenFor(hold, lease, taker);
  }

  /** Whether the grant already lasts as long as a re-entry needs. */
  private covers(terms: Terms, lease: number): boolean {
    const left = this.grant.deadline - now();
    return terms.renewed ? this.grant.renewal > 0 || left > lease / 2 : left >= lease;
  }

  private lengthenFor(hold: LockHold, lease: number, taker: HoldTaker): void {
    this.grant.extend(lease).then(
      () => taker.granted(hold),
      (error: unknown) => {
        hold.discard();
        taker.failed(error);
      },
    );
  }
}
