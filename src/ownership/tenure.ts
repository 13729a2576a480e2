import type { Claim, Taker, Terms } from '../engine/claim.js';
import type { Engine } from '../engine/engine.js';
import type { Grant, Holder } from '../engine/grant.js';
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
  /** The open holds, in order of entry. */
  readonly holds: LockHold[];
  private entries = 0;
  private turns: Turns | undefined = undefined;
  private readonly engine: Engine;
  private readonly since: number;

  constructor(
    private readonly lock: Lockable,
    private readonly grant: Grant,
    private readonly mode: HoldMode,
  ) {
    const { engine } = lock;
    this.engine = engine;
    this.holds = [new LockHold(lock, this, 0, mode === 'exclusive', grant.renewal)];
    this.since = engine.reporter.wants('released') ? now() : grant.grantedAt;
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
    this.turns ??= new Turns(this.engine);
    return this.turns.wait(outer, entry);
  }

  leave(hold: LockHold): Promise<void> {
    const { grant, holds, engine } = this;
    const time = now();
    const valid = grant.isValid(time);
    hold.markReleased();
    if (holds.at(-1) === hold) holds.pop();
    else holds.splice(holds.indexOf(hold), 1);
    const next = hold.exclusive ? this.turns?.takeNext((outer) => this.isTurnOf(outer)) : undefined;
    if (next) this.admit(next);
    if (holds.length === 0) {
      const released = grant.release(time);
      if (valid && engine.reporter.wants('released')) {
        engine.reporter.report('released', { name: this.lock.name, mode: this.mode, held: time - this.since });
      }
      return released;
    }
    if (!valid) return Promise.reject(grant.loss);
    this.updateRenewal();
    return hold.exclusive && !holds.some((other) => other.exclusive) ? grant.downgrade() : DONE;
  }

  updateRenewal(): void {
    this.grant.renewWith(this.holds.reduce((longest, hold) => Math.max(longest, hold.renewal), 0));
  }

  lost(error: Error): void {
    this.turns?.failAll(error);
    for (const hold of [...this.holds]) hold.lose(error);
    this.engine.reporter.report('lost', { name: this.lock.name, mode: this.mode, error });
  }

  closing(error: Error): void {
    for (const hold of [...this.holds]) hold.abort(error);
  }

  /** Whether no exclusive hold has been entered since `outer` and is still open. */
  private isTurnOf(outer: LockHold): boolean {
    return (this.holds.findLast((hold) => hold.exclusive)?.order ?? 0) <= outer.order;
  }

  private admit({ lock, exclusive, terms, taker }: Entry): void {
    const { grant } = this;
    const lease = terms.lease || this.engine.settings.watchdogTimeout;
    const hold = new LockHold(lock, this, ++this.entries, exclusive, terms.renewed ? lease : 0);
    const covered = this.covers(terms, lease);
    this.holds.push(hold);
    if (hold.renewal > grant.renewal) grant.renewWith(hold.renewal);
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

/** Asks Redis for a grant, and gives `taker` the first hold on it. */
export function acquireHold(lock: Lockable, claim: Claim, mode: HoldMode, terms: Terms, taker: HoldTaker): Abortable {
  return lock.engine.acquire(claim, terms, new FirstHold(lock, mode, terms.startedAt, taker));
}

class FirstHold implements Taker<Grant> {
  constructor(
    private readonly lock: Lockable,
    private readonly mode: HoldMode,
    private readonly startedAt: number,
    private readonly taker: HoldTaker,
  ) {}

  granted(grant: Grant): void {
    const { lock, mode } = this;
    const { reporter } = lock.engine;
    this.taker.granted(new Tenure(lock, grant, mode).holds[0] as LockHold);
    if (reporter.wants('acquired'))
      reporter.report('acquired', { name: lock.name, mode, waited: now() - this.startedAt });
  }

  refused(): void {
    this.taker.refused();
  }

  failed(error: unknown): void {
    this.taker.failed(error);
  }
}
