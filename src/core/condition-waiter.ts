import { NativePromise } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import type { Callback } from './acquire.js';
import type { Command, LockSpec, Reply } from './backend.js';
import { Call } from './call.js';
import { type Context, Exchange } from './exchange.js';
import type { Lease } from './lease.js';
import { Request, type RequestQueue } from './request.js';

/** A request that stands in a condition's list until a signal moves it to the queue. */
export class ConditionWaiter extends Request {
  constructor(
    context: Context,
    queue: RequestQueue,
    spec: LockSpec,
    private readonly condition: string,
    lease: { readonly lease: number; readonly renewed: boolean },
    callback: Callback<Lease>,
    /** Called once it is in the list. From then on no signal is missed, so the lock can be given up. */
    private parked: (() => void) | undefined,
  ) {
    const options = { startedAt: context.scheduler.now(), until: NEVER, ...lease };
    super(context, queue, { ...spec, fair: true }, options, callback);
  }

  /** Moves it to the queue. Resolves to whether a signal had done that already. */
  async wake(): Promise<boolean> {
    const { context, exchange, condition } = this;
    if (!exchange) return true;
    const { outcome } = await new NativePromise<Reply>((resolve, reject) => {
      const call = new Call(context, 0, resolve, reject);
      const about = new Exchange(context, this.spec, call, exchange.id);
      call.start(about, { verb: 'wake', condition }, context.scheduler.now());
    });
    // The backend may have forgotten it, and then it has to queue anew.
    if (this.state !== 'ended') this.queue.checkInBy(context.scheduler.now());
    return outcome === 'gone';
  }

  override answered(reply: Reply, sentAt: number): void {
    const { parked } = this;
    if (parked) {
      this.parked = undefined;
      this.context.scheduler.clear(this);
      parked();
    }
    if (this.state !== 'ended') super.answered(reply, sentAt);
  }

  protected override command(last: boolean): Command {
    if (!this.parked) return super.command(last);
    const { lease } = this.options;
    const pushedLease = Math.min(lease, this.context.watchdogTimeout);
    return { verb: 'park', condition: this.condition, lease, pushedLease };
  }
}
