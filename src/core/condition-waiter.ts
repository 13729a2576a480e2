import { ignore } from '../support/promises.js';
import type { Reply, Session } from './backend.js';
import { Exchange } from './exchange.js';
import { Request, type RequestQueue } from './request.js';

/**
 * A request that stands in a condition's list until a signal moves it to the queue. Its check-ins are acquires.
 * Signals keep the order of one condition's waiters, so these share a local queue, and only the oldest checks in.
 */
export class ConditionWaiter extends Request {
  private condition = '';
  private parked: (() => void) | undefined = undefined;
  /** Gives the local queue of those that left a condition without a signal. Undefined once it stands there. */
  private unsignalled: (() => RequestQueue) | undefined = undefined;
  /** Set once it has been woken: a connection from before that. */
  private wokenAfter: Session | undefined = undefined;

  /**
   * Joins the list, and calls `parked` once no signal can be missed, so that the lock can be given up.
   * Until then its caller holds the lock, so this waits no longer than `commandTimeout`.
   */
  park(condition: string, parked: () => void, unsignalled: () => RequestQueue): void {
    const { lease } = this.options;
    this.condition = condition;
    this.parked = parked;
    this.unsignalled = unsignalled;
    this.state = 'joining';
    this.exchange = new Exchange(this.channel, this.spec, this);
    this.exchange.send({ verb: 'park', condition, lease, pushedLease: this.pushedLease() });
    this.exchange.startTimeout();
  }

  /** Moves it to the queue. Resolves to whether a signal had done that already. */
  async wake(): Promise<boolean> {
    const { channel, exchange, condition } = this;
    if (!exchange) return true;
    const { session } = exchange;
    const { outcome } = await channel.call(this.spec, { verb: 'wake', condition }, exchange.id);
    if (this.state !== 'ended') {
      this.wokenAfter = session;
      if (outcome !== 'gone') this.leaveCondition();
      // The backend may have forgotten it, and then it has to queue anew.
      this.verify();
    }
    return outcome === 'gone';
  }

  override answered(reply: Reply, sentAt: number): void {
    const { parked } = this;
    this.parked = undefined;
    parked?.();
    if (this.state !== 'ended') super.answered(reply, sentAt);
  }

  protected override keepWaiting(reply: Reply): void {
    // The backend had forgotten it.
    if (reply.outcome === 'queued') this.leaveCondition();
    super.keepWaiting(reply);
    // A new primary may have it at the condition still. Should this fail, the next check-in tries again.
    if (this.wokenAfter && this.wokenAfter !== this.exchange?.session) this.wake().catch(ignore);
  }

  protected override startOver(): void {
    this.leaveCondition();
    super.startOver();
  }

  /** It may now be granted before older waiters of its condition, whose check-ins would not show that. */
  private leaveCondition(): void {
    if (!this.unsignalled) return;
    this.queue.remove(this);
    this.queue = this.unsignalled();
    this.unsignalled = undefined;
    this.queue.adopt(this);
  }
}
