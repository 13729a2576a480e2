import type { Reply } from './backend.js';
import { Exchange } from './exchange.js';
import { Request } from './request.js';

/** A request that stands in a condition's list until a signal moves it to the queue. Its check-ins are acquires. */
export class ConditionWaiter extends Request {
  private condition = '';
  private parked: (() => void) | undefined = undefined;

  /**
   * Joins the list, and calls `parked` once no signal can be missed, so that the lock can be given up.
   * Until then its caller holds the lock, so this waits no longer than `commandTimeout`.
   */
  park(condition: string, parked: () => void): void {
    const { lease } = this.options;
    this.condition = condition;
    this.parked = parked;
    this.state = 'joining';
    this.exchange = new Exchange(this.channel, this.spec, this);
    this.exchange.send({ verb: 'park', condition, lease, pushedLease: Math.min(lease, this.channel.watchdogTimeout) });
    this.exchange.startTimeout();
  }

  /** Moves it to the queue. Resolves to whether a signal had done that already. */
  async wake(): Promise<boolean> {
    const { channel, exchange, condition } = this;
    if (!exchange) return true;
    const { outcome } = await channel.call(this.spec, { verb: 'wake', condition }, exchange.id);
    // The backend may have forgotten it, and then it has to queue anew.
    if (this.state !== 'ended') this.queue.checkInBy(channel.scheduler.now());
    return outcome === 'gone';
  }

  override answered(reply: Reply, sentAt: number): void {
    const { parked } = this;
    this.parked = undefined;
    parked?.();
    if (this.state !== 'ended') super.answered(reply, sentAt);
  }
}
