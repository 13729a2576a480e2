import type { Terms } from '../engine/claim.js';
import type { Grant, Holder } from '../engine/grant.js';
import { ClientClosedError, ConnectionError } from '../errors.js';
import type { HoldMode } from '../events.js';
import type { Abortable } from '../support/abort.js';
import { now } from '../support/time.js';
import type { BaseHold } from './hold.js';
import type { HoldTaker, Lockable } from './lockable.js';

/** A request for a further hold on a grant that the client has. */
export interface Entry {
  readonly lock: Lockable;
  readonly exclusive: boolean;
  readonly fenced: boolean;
  readonly terms: Terms;
  readonly taker: HoldTaker;
}

/** An owner's time with a grant. Redis never hears of the holds that it is made of. */
export abstract class BaseTenure implements Holder {
  private renewers: number;
  private since = 0;

  constructor(
    protected readonly lock: Lockable,
    protected grant: Grant,
    protected readonly mode: HoldMode,
  ) {
    this.renewers = grant.renewal > 0 ? 1 : 0;
    this.adopt(grant);
  }

  /** The hold that it began with. Asked for once. */
  abstract first(): BaseHold;
  abstract closing(error: Error): void;

  get token(): number | undefined {
    return this.grant.token;
  }

  isValid(): boolean {
    return this.grant.isValid();
  }

  extend(lease: number): Promise<void> {
    return this.grant.extend(lease);
  }

  /** One hold fewer wants the grant renewed. */
  dropRenewer(): void {
    if (--this.renewers === 0) this.grant.renewWith(0);
  }

  lost(error: Error): void {
    this.lock.engine.reporter.report('lost', { name: this.lock.name, mode: this.mode, error });
  }

  protected adopt(grant: Grant): void {
    this.grant = grant;
    this.since = this.lock.engine.reporter.wants('released') ? now() : grant.grantedAt;
    grant.holder = this;
  }

  /** Gives `hold` to the entry's caller, once the grant is all that the entry asks for. */
  protected hand(hold: BaseHold, { lock, fenced, terms, taker }: Entry): Abortable | undefined {
    const { grant } = this;
    const lease = terms.lease || lock.engine.settings.watchdogTimeout;
    const left = grant.deadline - now();
    const lasts = terms.renewed ? grant.renewal > 0 || left > lease / 2 : left >= lease;
    const lacksToken = fenced && grant.token === undefined;
    if (lacksToken) grant.mode = grant.mode.with({ fenced });
    if (terms.renewed) {
      this.renewers++;
      grant.renewWith(Math.max(lease, grant.renewal));
    }
    if (lock.engine.closing) hold.abort(new ClientClosedError(lock.name));
    // A named owner may have unlocked it elsewhere a moment ago.
    if (lasts && !lacksToken && !grant.named) {
      taker.granted(hold);
      return undefined;
    }
    const lengthen = (): Promise<void> =>
      grant.extend(lease).then(
        () => taker.granted(hold),
        (error: unknown) => {
          const outage = error instanceof ConnectionError && error.transient;
          if (outage && !hold.released && now() < terms.until) return lengthen();
          hold.discard();
          return taker.failed(error);
        },
      );
    lengthen();
    return { cancel: () => hold.discard() };
  }

  protected reportRelease(time: number): void {
    const { engine, name } = this.lock;
    if (engine.reporter.wants('released')) {
      engine.reporter.report('released', { name, mode: this.mode, held: time - this.since });
    }
  }

  protected get renewed(): boolean {
    return this.renewers > 0;
  }
}
