import type { Ask } from '../backends/redis/asks.js';
import type { Reply } from '../backends/redis/protocol.js';
import { ClientClosedError } from '../errors.js';
import { NEVER, now } from '../support/time.js';
import type { Claim, Taker } from './claim.js';
import type { Engine } from './engine.js';
import type { Grant } from './grant.js';
import { Line } from './line.js';
import { Waiter } from './waiter.js';

export interface SleepTaker extends Taker<Grant> {
  /** From now on no signal is missed, so the lock can be given up. */
  parked(): void;
}

/**
 * A request that stands in a condition's list until a signal moves it to the queue. It has a line of its own,
 * because it may be granted out of turn with its client's other waiters.
 */
export class Sleeper extends Waiter {
  private isParked = false;

  constructor(
    engine: Engine,
    claim: Claim,
    private readonly condition: string,
    lease: number,
    private readonly sleepTaker: SleepTaker,
  ) {
    const terms = { startedAt: now(), until: NEVER, lease, renewed: lease === 0 };
    super(engine, new Line(engine, claim, false), { ...claim, fair: true }, terms, sleepTaker);
  }

  /** Its caller still holds the lock, so parking waits no longer than `commandTimeout`. */
  park(): this {
    if (this.engine.closing) throw new ClientClosedError(this.claim.name);
    this.line.add(this);
    this.ring(0);
    return this;
  }

  /** Moves it to the queue. Resolves to whether a signal had done that already. */
  async wake(): Promise<boolean> {
    const { claim, condition, ticket } = this;
    if (!ticket) return true;
    const { outcome } = await this.engine.ask(claim, claim.mode.ask({ verb: 'wake', condition }), ticket.id);
    // Redis may have forgotten it, and then it has to queue anew.
    this.line.checkInBy(now());
    return outcome === 'gone';
  }

  override answered(reply: Reply, sentAt: number): void {
    if (!this.isParked) {
      this.isParked = true;
      this.engine.scheduler.clear(this);
      this.sleepTaker.parked();
    }
    if (this.ticket?.agent === this) super.answered(reply, sentAt);
  }

  protected override ask(last: boolean): Ask {
    if (this.isParked) return super.ask(last);
    const pushedLease = Math.min(this.lease, this.engine.settings.watchdogTimeout);
    return this.claim.mode.ask({ verb: 'park', condition: this.condition, pushedLease }, this.lease);
  }

  protected override home(): Line {
    return this.engine.lineOf(this.claim);
  }
}
