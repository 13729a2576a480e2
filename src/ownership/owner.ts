import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { LockSpec } from '../core/backend.js';
import type { Core } from '../core/core.js';
import type { LeaseOwner } from '../core/grant.js';
import type { Lease } from '../core/lease.js';
import { ClientClosedError, NotHeldError } from '../errors.js';
import { modeOf, type Reporter } from '../events.js';
import { limitArguments } from '../support/checks.js';
import { NativePromise, RESOLVED } from '../support/promises.js';
import { BaseHold, type HoldSource } from './hold.js';
import { isOutage } from './outage.js';

/** A lock object of one name on one backend, as its owners and holds know it. */
export interface SingleSource extends HoldSource {
  readonly spec: LockSpec;
  readonly core: Core;
  readonly reporter: Reporter;
  /** Asks the backend, as a rival of whoever holds it. */
  request(options: AcquireOptions, callback: Callback<BaseHold>): Cancellable;
}

/** A hold on one lock: the first of an `Owner`, or a re-entry. */
export class LockHold extends BaseHold {
  declare readonly lock: SingleSource;
  readonly exclusive: boolean;

  constructor(
    lock: SingleSource,
    readonly owner: Owner,
    /** Whether it wants its owner's lease renewed. */
    private renewed: boolean,
  ) {
    super(lock);
    this.exclusive = lock.spec.weight === undefined;
  }

  override get token(): number | undefined {
    return this.exclusive ? this.owner.lease.terms.token : undefined;
  }

  isValid(): boolean {
    return !this.ended && this.owner.lease.isValid();
  }

  stopRenewing(): void {
    if (this.renewed) this.owner.dropRenewer();
    this.renewed = false;
  }

  protected prolong(lease: number): Promise<void> {
    return this.isValid() || !this.loss ? this.owner.lease.extend(lease) : NativePromise.reject(this.loss);
  }

  protected giveUp(unused: boolean): Promise<void> {
    return this.owner.leave(this, unused);
  }
}

/** A re-entry that waits for a conflicting one beside it to finish. */
interface Sibling {
  readonly outer: readonly LockHold[];
  readonly exclusive: boolean;
  goOn(error?: Error): void;
}

/** Whoever has a lease: a task, with its first hold and its re-entries. The backend never hears of those. */
export class Owner implements Callback<Lease>, LeaseOwner {
  lease!: Lease;
  /** When it was given its lease. */
  since = 0;
  /** The open holds, oldest first. */
  holds: LockHold[] = [];
  private renewers = 0;
  private writers = 0;
  private siblings: Set<Sibling> | undefined = undefined;
  /** Ends the wait at a condition for which the lease has been given up. */
  private endWait: ((error: Error) => void) | undefined = undefined;

  constructor(
    readonly lock: SingleSource,
    /** Gets its first hold. Dropped then, because a hold may last long. */
    private callback: Callback<BaseHold> | undefined,
  ) {}

  get renewed(): boolean {
    return this.renewers > 0;
  }

  get reads(): boolean {
    return this.holds.length > this.writers;
  }

  /** Its first lease, or the one after a wait at a condition. */
  granted(lease: Lease): void {
    const { callback, lock } = this;
    const { renewed, startedAt } = lease.options;
    this.callback = this.endWait = undefined;
    this.lease = lease;
    // A lease that was passed on is a few ms old, which matters only to listeners.
    const isHeard = lock.reporter.timesHolds;
    this.since = isHeard ? lock.core.scheduler.now() : lease.terms.grantedAt;
    if (callback) callback.granted(this.addHold(lock, renewed));
    else if (!this.renewed) lease.renewTo(0);
    if (isHeard)
      lock.reporter.report('acquired', { name: lock.name, mode: modeOf(lock.spec), waited: this.since - startedAt });
  }

  refused(): void {
    this.callback?.refused();
  }

  failed(error: unknown): void {
    this.callback?.failed(error);
  }

  lost(error: Error): void {
    const { reporter, name, spec } = this.lock;
    this.endWait = undefined;
    for (const sibling of this.siblings ?? []) sibling.goOn(error);
    for (const hold of [...this.holds]) hold.lose(error);
    reporter.report('lost', { name, mode: modeOf(spec), error });
  }

  closing(error: Error): void {
    for (const sibling of this.siblings ?? []) sibling.goOn(error);
    for (const hold of [...this.holds]) hold.abort(error);
  }

  dropRenewer(): void {
    if (--this.renewers === 0) this.lease.renewTo(0);
  }

  /** Whether a hold is open that conflicts with a new one, and is neither among `outer` nor around them. */
  hasSibling(outer: readonly LockHold[], exclusive: boolean): boolean {
    for (let at = this.holds.length - 1; at >= 0 && (exclusive || this.writers > 0); at--) {
      const hold = this.holds[at] as LockHold;
      const isOuter = outer.includes(hold);
      // A writer enters only when every older hold is around it, and a reader when every older writer is.
      if (isOuter && (!exclusive || hold.exclusive)) return false;
      if (!isOuter && (exclusive || hold.exclusive)) return true;
    }
    return false;
  }

  /** Re-enters from inside `outer`. Conflicting holds that start side by side take turns. */
  reenter(
    lock: SingleSource,
    outer: readonly LockHold[],
    options: AcquireOptions,
    callback: Callback<BaseHold>,
  ): Cancellable | undefined {
    const { scheduler } = lock.core;
    const exclusive = lock.spec.weight === undefined;
    if (!this.hasSibling(outer, exclusive)) return this.admit(lock, options, callback);
    let sequel: Cancellable | undefined;
    const cancel = (): void => {
      this.siblings?.delete(sibling);
      scheduler.clear(timeout);
      sequel?.cancel();
    };
    const goOn = (error?: Error): void => {
      cancel();
      if (error) callback.failed(error);
      else sequel = this.endWait ? lock.request(options, callback) : this.admit(lock, options, callback);
    };
    const sibling = { outer, exclusive, goOn };
    const timeout = scheduler.at(options.until, () => {
      cancel();
      callback.refused();
    });
    this.siblings = (this.siblings ?? new Set<Sibling>()).add(sibling);
    return { cancel };
  }

  leave(hold: LockHold, _unused: boolean): Promise<void> {
    const { lease, endWait } = this;
    const time = this.lock.core.scheduler.now();
    const valid = lease.isValid(time);
    if (this.holds.at(-1) === hold) this.holds.pop();
    else this.holds.splice(this.holds.indexOf(hold), 1);
    if (hold.exclusive) this.writers--;
    hold.markReleased();
    if (endWait && this.writers === 0) endWait(new NotHeldError(this.lock.name));
    if (this.siblings) this.admitSiblings(this.siblings);
    if (this.holds.length === 0 && (valid || lease.loss)) return this.release(time);
    if (hold.loss) return NativePromise.reject(hold.loss);
    hold.stopRenewing();
    return valid && hold.exclusive && this.writers === 0 ? lease.extend(0, 'downgrade') : RESOLVED;
  }

  /** Gives the lease up for a wait at a condition. The holds stay open, and are not valid until the next grant. */
  suspend(endWait: (error: Error) => void): Promise<void> {
    this.endWait = endWait;
    const released = this.release(this.lock.core.scheduler.now());
    for (const sibling of this.siblings ?? []) sibling.goOn();
    return released;
  }

  /** Gives out a further hold, once the lease is all that `options` ask for. */
  admit(lock: SingleSource, options: AcquireOptions, callback: Callback<BaseHold>): Cancellable | undefined {
    const { lease } = this;
    const { core, spec, name } = lock;
    const hold = this.addHold(lock, options.renewed);
    const left = lease.terms.deadline - core.scheduler.now();
    const lasts = options.renewed ? lease.terms.renewal > 0 || left > options.lease / 2 : left >= options.lease;
    if (options.renewed) lease.renewTo(Math.max(options.lease, lease.terms.renewal));
    if (core.closing) hold.abort(new ClientClosedError(name));
    // A named owner may have unlocked it elsewhere a moment ago.
    if (lasts && !(spec.fenced && lease.terms.token === undefined) && !lease.terms.named) {
      callback.granted(hold);
      return undefined;
    }
    const giveUp = (error: unknown): void => {
      hold.discard();
      callback.failed(error ?? new NotHeldError(name));
    };
    const lengthen = (): Promise<void> =>
      lease.extend(options.lease, spec.fenced ? 'fence' : undefined).then(
        () => (hold.released ? undefined : hold.isValid() ? callback.granted(hold) : giveUp(hold.loss)),
        (error: unknown) => {
          if (hold.released) return undefined;
          if (isOutage(error) && core.scheduler.now() < options.until) return lengthen();
          return giveUp(error);
        },
      );
    lengthen();
    return { cancel: () => hold.discard() };
  }

  protected addHold(lock: SingleSource, renewed: boolean, kind = LockHold): LockHold {
    const hold = new kind(lock, this, renewed);
    // An array that is pushed to makes room for 16 more.
    if (this.holds.length === 0) this.holds = [hold];
    else this.holds.push(hold);
    if (hold.exclusive) this.writers++;
    if (renewed) this.renewers++;
    return hold;
  }

  /** Releases the lease. Without `forAll`, a named owner keeps what it holds through its other requests. */
  protected release(time: number, forAll?: boolean): Promise<void> {
    const { reporter, name, spec } = this.lock;
    const released = this.lease.release(time, forAll);
    if (!this.lease.loss && reporter.timesHolds) {
      reporter.report('released', { name, mode: modeOf(spec), held: time - this.since });
    }
    return released;
  }

  private admitSiblings(siblings: Set<Sibling>): void {
    for (const sibling of siblings) {
      if (this.hasSibling(sibling.outer, sibling.exclusive)) continue;
      sibling.goOn();
      if (sibling.exclusive) return;
    }
  }
}

// A promise that is resolved with a hold looks for `then`, and this ends the search early.
Object.defineProperty(LockHold.prototype, 'then', {});

limitArguments(LockHold, {}, { isValid: 0 });
