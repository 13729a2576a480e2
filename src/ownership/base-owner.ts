import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { LockSpec } from '../core/backend.js';
import type { Core } from '../core/core.js';
import type { Lease, LeaseOwner } from '../core/lease.js';
import { ClientClosedError, ConnectionError } from '../errors.js';
import { modeOf, type Reporter } from '../events.js';
import { BaseHold, type HoldSource } from './hold.js';

/** A lock object of one name on one backend, as its owners and holds know it. */
export interface SingleSource extends HoldSource {
  readonly spec: LockSpec;
  readonly core: Core;
  readonly reporter: Reporter;
  readonly reentrant: boolean;
  /** Asks the backend, as a rival of whoever holds it. */
  request(options: AcquireOptions, callback: Callback<BaseHold>): Cancellable;
}

/** A hold on one lock. */
export abstract class SingleHold extends BaseHold {
  declare readonly lock: SingleSource;

  constructor(
    lock: SingleSource,
    readonly owner: BaseOwner,
    /** Whether it wants its owner's lease renewed. */
    private renewed: boolean,
  ) {
    super(lock);
  }

  stopRenewing(): void {
    if (this.renewed) this.owner.dropRenewer();
    this.renewed = false;
  }
}

/** Who has a lease. The backend never hears of the holds that an owner gives out. */
export abstract class BaseOwner implements Callback<Lease>, LeaseOwner {
  lease!: Lease;
  /** When it was given its lease. */
  since = 0;
  private renewers = 0;

  constructor(
    readonly lock: SingleSource,
    /** Gets its first hold. Dropped then, because a hold may last long. */
    private callback: Callback<BaseHold> | undefined,
  ) {}

  /** The newest of its open holds. */
  abstract get newest(): BaseHold | undefined;
  abstract closing(error: Error): void;
  protected abstract firstHold(renewed: boolean): BaseHold;

  get renewed(): boolean {
    return this.renewers > 0;
  }

  granted(lease: Lease): void {
    const { callback } = this;
    const { renewed, startedAt } = lease.options;
    this.callback = undefined;
    this.renewers = renewed ? 1 : 0;
    this.adopt(lease);
    callback?.granted(this.firstHold(renewed));
    if (this.lock.reporter.wants('acquired')) this.reportAcquired(startedAt);
  }

  refused(): void {
    this.callback?.refused();
  }

  failed(error: unknown): void {
    this.callback?.failed(error);
  }

  lost(error: Error): void {
    const { reporter, name, spec } = this.lock;
    reporter.report('lost', { name, mode: modeOf(spec), error });
  }

  dropRenewer(): void {
    if (--this.renewers === 0) this.lease.renewTo(0);
  }

  protected adopt(lease: Lease): void {
    this.lease = lease;
    this.since = this.lock.core.scheduler.now();
    lease.bind(this);
  }

  /** Gives out a further hold, once the lease is all that `options` ask for. */
  protected giveOut(hold: SingleHold, options: AcquireOptions, callback: Callback<BaseHold>): Cancellable | undefined {
    const { lease } = this;
    const { core, spec, name } = hold.lock;
    const left = lease.deadline - core.scheduler.now();
    const lasts = options.renewed ? lease.renewal > 0 || left > options.lease / 2 : left >= options.lease;
    const lacksToken = spec.fenced && lease.token === undefined;
    if (options.renewed) {
      this.renewers++;
      lease.renewTo(Math.max(options.lease, lease.renewal));
    }
    if (core.closing) hold.abort(new ClientClosedError(name));
    // A named owner may have unlocked it elsewhere a moment ago.
    if (lasts && !lacksToken && !lease.named) {
      callback.granted(hold);
      return undefined;
    }
    const lengthen = (): Promise<void> =>
      lease.extend(options.lease, spec.fenced).then(
        () => (hold.released ? undefined : callback.granted(hold)),
        (error: unknown) => {
          if (hold.released) return undefined;
          const isOutage = error instanceof ConnectionError && error.transient;
          if (isOutage && core.scheduler.now() < options.until) return lengthen();
          hold.discard();
          return callback.failed(error);
        },
      );
    lengthen();
    return { cancel: () => hold.discard() };
  }

  protected reportAcquired(startedAt: number): void {
    const { reporter, name, spec } = this.lock;
    reporter.report('acquired', { name, mode: modeOf(spec), waited: this.since - startedAt });
  }

  /** Releases the lease. Without `forAll`, a named owner keeps what it holds through its other requests. */
  protected release(time: number, forAll?: boolean): Promise<void> {
    const { reporter, name, spec } = this.lock;
    const released = this.lease.release(time, forAll);
    if (!this.lease.loss && reporter.wants('released')) {
      reporter.report('released', { name, mode: modeOf(spec), held: time - this.since });
    }
    return released;
  }
}
