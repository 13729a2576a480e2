import { DOWNGRADED, type Mode } from '../backends/redis/asks.js';
import type { Message, Reply } from '../backends/redis/protocol.js';
import { ClientClosedError, KeyClashError, LockLostError } from '../errors.js';
import { ListNode } from '../support/list.js';
import { now } from '../support/time.js';
import { deadlineOf, marginOf } from './claim.js';
import type { Engine } from './engine.js';
import { Errand } from './errand.js';
import type { Line } from './line.js';
import type { Alarm } from './scheduler.js';
import type { Agent, Ticket } from './ticket.js';
import type { Waiter } from './waiter.js';

const PASSED = Promise.resolve();
const GONE = 'Redis no longer knows this hold: it was forced out or evicted, or the server lost its data';

/** Whoever uses a grant. */
export interface Holder {
  lost(error: Error): void;
  /** The client is closing. The grant stands a little longer. */
  closing(error: Error): void;
}

/** A granted request, from the grant until it is released or lost. It ends here before it ends in Redis. */
export class Grant extends ListNode<Grant> implements Agent, Alarm {
  position = -1;
  holder: Holder | undefined = undefined;
  /** Why it was lost. */
  loss: Error | undefined = undefined;
  mode: Mode;
  token: number | undefined = undefined;
  /** It belongs to a named owner, who may be keeping it from elsewhere. */
  readonly named: boolean;
  /** The lease that it was granted with, or 0 once that has changed. */
  lease: number;
  /** The lease that the watchdog keeps it at; 0 if it is left to run out. */
  renewal: number;
  /** The id whose turn in the queue this is. */
  place: string;
  fair: boolean;
  private released = false;
  /** The lease of the renewal under way. */
  private asked = 0;
  /** Extensions that Redis may have made without this client knowing. */
  private unanswered = 0;
  /** When the watchdog last attended to it. */
  private lookedAt = 0;

  constructor(
    private readonly engine: Engine,
    private readonly line: Line,
    private readonly ticket: Ticket,
    waiter: Waiter,
    public deadline: number,
    readonly grantedAt: number,
  ) {
    super();
    this.mode = waiter.claim.mode;
    this.named = this.mode.traits.owner !== undefined;
    this.fair = waiter.claim.fair;
    this.lease = waiter.lease;
    this.renewal = waiter.terms.renewed ? waiter.lease : 0;
    this.place = ticket.id;
    ticket.agent = this;
    line.grants.push(this);
    if (!this.named) engine.busy++;
    this.arm();
  }

  get name(): string {
    return this.ticket.name;
  }

  /** Reads the clock, so it is right even when the timer is late. Once false, it stays false. */
  isValid(time = now()): boolean {
    if (this.loss || this.released) return false;
    if (time < this.deadline) return true;
    const cause = this.ticket.operation && this.engine.store.explainSilence(this.ticket.operation);
    const how = this.renewal ? 'its lease could not be renewed in time' : 'its lease ran out';
    if (!this.named && (this.ticket.operation || this.unanswered > 0)) {
      // Redis may keep it for another lease. It is given back when the lease that is known has ended there.
      this.engine.scheduler.at(time + marginOf(this.renewal || this.deadline - this.grantedAt), () =>
        this.engine.discard(this.ticket, this.mode, 0),
      );
    }
    this.lose(new LockLostError(this.name, how, cause && { cause }));
    return false;
  }

  renewWith(lease: number): void {
    if (lease === this.renewal) return;
    this.renewal = lease;
    this.lease = 0;
    if (this.isValid()) this.arm();
  }

  /** Makes it last at least `lease` from now. */
  async extend(lease: number): Promise<void> {
    const askedAt = now();
    this.lease = 0;
    if (!this.isValid()) throw this.loss;
    const { name, key, id } = this.ticket;
    this.unanswered++;
    const reply = await this.engine.ask({ name, key }, this.mode.renew(lease), id).catch((error: unknown) => {
      throw this.loss ?? error;
    });
    if (this.released) return;
    this.renewed(reply, deadlineOf(askedAt, lease));
    this.unanswered--;
    if (this.loss) throw this.loss;
  }

  /** Turns an exclusive grant into a reader's, in one step. */
  downgrade(): Promise<void> {
    this.mode = DOWNGRADED;
    return this.extend(0);
  }

  /** `ask` may be the mode's `withdraw` instead. */
  release(time: number, ask = this.mode.release): Promise<void> {
    if (!this.isValid(time)) {
      // A renewal whose reply was lost may have kept it alive in Redis.
      if (!this.named) this.engine.discard(this.ticket, this.mode, this.renewal);
      return Promise.reject(this.loss);
    }
    if (this.line.pass(this, time)) return PASSED;
    const { engine, ticket } = this;
    this.released = true;
    return new Promise((resolve, reject) => {
      const answered = (reply: Reply): void => {
        engine.sweepAfter(ticket, this.mode);
        // After a lost reply, "gone" is the work of the first copy.
        if (reply.outcome === 'ok' || ticket.doubted) resolve();
        else reject(new LockLostError(ticket.name, GONE));
      };
      new Errand(engine, this.deadline + engine.settings.watchdogTimeout, answered, reject).start(ticket, ask);
      this.end();
    });
  }

  /** Stops looking after it, and leaves it to its lease. */
  abandon(): void {
    this.lose(new ClientClosedError(this.name));
  }

  /** Stops renewing it. Its holder is still told when it lapses. */
  leaveToLease(): void {
    this.ticket.withdraw();
    this.renewal = 0;
    if (this.isValid()) this.arm();
  }

  ring(time: number): void {
    if (!this.isValid(time)) return;
    if (!this.renewal) {
      this.arm();
      return;
    }
    const { operation } = this.ticket;
    if (!operation) this.renew(this.renewal);
    else if (operation.createdAt <= this.lookedAt) this.engine.store.hurry(operation, (this.lookedAt + time) / 2);
    this.lookedAt = now();
    // No answer means unknown, not lost: look again, ever sooner, until the deadline.
    const pause = Math.max((this.deadline - time) / 2, this.renewal / 30);
    this.engine.scheduler.set(this, Math.min(time + pause, this.deadline));
  }

  verify(): void {
    if (!this.ticket.operation) this.renew(this.renewal);
  }

  answered(reply: Reply, sentAt: number): void {
    this.renewed(reply, deadlineOf(sentAt, this.asked));
  }

  failed(error: Error): void {
    if (error instanceof KeyClashError) this.lose(new LockLostError(this.name, GONE, { cause: error }));
    else this.engine.reporter.report('error', error);
  }

  told({ kind, value }: Message): void {
    const how = this.named ? 'it was unlocked elsewhere' : 'it was forced open';
    if (kind === 'evicted') this.lose(new LockLostError(this.name, how));
    // Only a reply of its own can say until when that surely lasts.
    else if (kind === 'extended' && this.isValid()) this.renew(Math.max(value, this.renewal));
  }

  private renew(lease: number): void {
    this.asked = lease;
    this.ticket.send(this.mode.renew(lease));
  }

  private renewed(reply: Reply, deadline: number): void {
    if (!this.isValid()) return;
    if (reply.outcome !== 'ok') {
      this.lose(new LockLostError(this.name, GONE));
      return;
    }
    if (reply.value > 0) this.token = reply.value;
    this.deadline = Math.max(this.deadline, deadline);
    this.arm();
  }

  private arm(): void {
    const { deadline, renewal } = this;
    // Rounded, so that holds taken at about the same time are renewed in one call.
    const step = renewal / 120;
    this.engine.scheduler.set(this, renewal ? Math.floor((deadline - renewal * 0.65) / step) * step : deadline);
  }

  private lose(error: Error): void {
    if (this.loss || this.released) return;
    this.loss = error;
    this.ticket.withdraw();
    this.engine.forget(this.ticket);
    this.end();
    this.holder?.lost(error);
  }

  private end(): void {
    this.engine.scheduler.clear(this);
    this.line.removeGrant(this);
    if (!this.named) this.engine.settled();
  }
}
