import { ClientClosedError, KeyClashError, LockLostError, NotHeldError } from '../errors.js';
import { ListNode } from '../support/list.js';
import { NativePromise, RESOLVED } from '../support/promises.js';
import { type AcquireOptions, marginOf } from './acquire.js';
import type { LockSpec, Message, Release, Renew, Reply } from './backend.js';
import { type Channel, type Exchange, type Handler, WITHDRAW } from './exchange.js';
import type { Alarm } from './scheduler.js';

const RELEASE_FOR_ALL: Release = { verb: 'release', forAll: true };
const GONE = 'Redis no longer knows this hold: it was forced out or evicted, or the server lost its data';

/** Whoever uses a lease. */
export interface LeaseOwner {
  lost?(error: Error): void;
  /** The client is closing. The lease stands a little longer. */
  closing?(error: Error): void;
}

/** What a lease needs of its `LocalQueue`. */
export interface LeaseQueue {
  readonly requests: number;
  /** Passes the lock to a waiter of this client, if that is allowed. */
  pass(lease: Lease, time: number): boolean;
  remove(lease: Lease): void;
}

/** What the backend granted. Passing within a client hands it from one lease to the next. */
export interface Grant {
  readonly exchange: Exchange;
  readonly deadline: number;
  readonly grantedAt: number;
  readonly token: number | undefined;
  /** The id whose turn in the backend's queue this is. */
  readonly place: string;
}

/** One owner's right to a lock, from the grant until it is released or lost. It ends here before the backend ends it. */
export class Lease extends ListNode<Lease> implements Handler, Alarm {
  position = -1;
  readonly background = true;
  readonly grantedAt: number;
  readonly place: string;
  /** It belongs to a named owner, who may be keeping it from elsewhere, and who outlives this client. */
  readonly named: boolean;
  // The rest is written by this class alone.
  deadline: number;
  token: number | undefined;
  loss: Error | undefined = undefined;
  /** The lease that it is renewed to; 0 if it is left to run out. */
  renewal: number;
  /** False once it differs from what `options` asked for. */
  asGranted = true;
  private state: 'held' | 'released' | 'lost' = 'held';
  /** The caller of `release`, once the release is under way. */
  private releaser: { resolve(): void; reject(error: Error): void } | undefined = undefined;
  private readonly exchange: Exchange;
  private fenced: boolean;
  private downgraded = false;
  /** The lease that the renewal under way asks for. */
  private renewingTo = 0;
  /** When the watchdog last found that renewal under way. */
  private pendingAt = 0;
  /** Extensions that the backend may have made without this client knowing. */
  private unanswered = 0;

  constructor(
    private readonly channel: Channel,
    private readonly queue: LeaseQueue,
    readonly spec: LockSpec,
    readonly options: AcquireOptions,
    readonly owner: LeaseOwner,
    grant: Grant,
  ) {
    super();
    this.exchange = grant.exchange;
    this.deadline = grant.deadline;
    this.grantedAt = grant.grantedAt;
    this.token = grant.token;
    this.place = grant.place;
    this.named = spec.owner !== undefined;
    this.fenced = spec.fenced;
    this.renewal = options.renewed ? options.lease : 0;
    this.exchange.handler = this;
    if (this.named) this.exchange.leaveInBackground();
    this.setAlarm();
  }

  /** Reads the clock, so it is right even when the timer is late. Once false, it stays false. */
  isValid(time = this.channel.scheduler.now()): boolean {
    if (this.state === 'held' && time >= this.deadline) this.lapse(time);
    return this.state === 'held';
  }

  /** With 0, it is left to run out. */
  renewTo(lease: number): void {
    if (lease === this.renewal) return;
    this.renewal = lease;
    this.asGranted = false;
    if (this.isValid()) this.setAlarm();
  }

  /** Makes it last at least `lease` from now. With `fenced`, it gets a token if it has none. */
  async extend(lease: number, fenced = false): Promise<void> {
    const askedAt = this.channel.scheduler.now();
    if (!this.isValid(askedAt)) throw this.loss ?? new NotHeldError(this.spec.name);
    this.asGranted = false;
    this.fenced ||= fenced;
    this.unanswered++;
    const reply = await this.channel.call(this.spec, this.renewCommand(lease), this.exchange.id).catch((error) => {
      throw this.loss ?? error;
    });
    this.renewed(reply, askedAt, lease);
    this.unanswered--;
    if (this.loss) throw this.loss;
  }

  /** Turns an exclusive lease into a reader's. Every later renewal repeats that, in case an outage swallowed it. */
  downgrade(): Promise<void> {
    this.downgraded = true;
    this.fenced = false;
    return this.extend(0);
  }

  /** Without `forAll`, a named owner keeps the hold if its other requests share it. */
  release(time: number, forAll = this.named): Promise<void> {
    const { exchange } = this;
    if (!this.isValid(time)) {
      // A renewal whose reply was lost may have kept it alive in the backend.
      if (this.state === 'lost' && !this.named) exchange.discard(this.renewal);
      return NativePromise.reject(this.loss);
    }
    if (this.queue.requests > 0 && this.queue.pass(this, time)) return RESOLVED;
    return new NativePromise((resolve, reject) => {
      this.releaser = { resolve, reject };
      exchange.finish(forAll ? RELEASE_FOR_ALL : WITHDRAW, this, time, this.deadline + this.channel.watchdogTimeout);
      this.end('released');
    });
  }

  /** Ends this lease, and returns what the backend granted, for the next one. That must be issued at once. */
  passOn(place: string): Grant {
    const { exchange, deadline, grantedAt, token } = this;
    this.state = 'released';
    this.channel.scheduler.clear(this);
    this.unlink();
    return { exchange, deadline, grantedAt, token, place };
  }

  /** Ends it here, and leaves it to run out in the backend. */
  abandon(): void {
    this.lose(new ClientClosedError(this.spec.name));
  }

  /** Sends nothing more for it. Its owner is still told when it lapses. */
  leaveToRunOut(): void {
    this.exchange.withdraw();
    this.renewal = 0;
    if (this.isValid()) this.setAlarm();
  }

  ring(time: number): void {
    if (!this.isValid(time)) return;
    if (this.renewal === 0) {
      this.setAlarm();
      return;
    }
    const { delivery } = this.exchange;
    if (!delivery) this.renew(this.renewal);
    else if (this.pendingAt > 0) delivery.hurry((this.pendingAt + time) / 2);
    this.pendingAt = time;
    // No answer means unknown, not lost: look again, ever sooner, until the deadline.
    const pause = Math.max((this.deadline - time) / 2, this.renewal / 30);
    this.channel.scheduler.set(this, Math.min(time + pause, this.deadline));
  }

  verify(): void {
    if (this.state === 'held' && !this.exchange.delivery) this.renew(this.renewal);
  }

  answered(reply: Reply, sentAt: number): void {
    if (!this.releaser) this.renewed(reply, sentAt, this.renewingTo);
    // After a lost reply, "gone" is the work of the first copy.
    else if (reply.outcome === 'ok' || this.exchange.doubted) this.releaser.resolve();
    else this.releaser.reject(new LockLostError(this.spec.name, GONE));
  }

  failed(error: Error): void {
    if (this.releaser) this.releaser.reject(error);
    else if (error instanceof KeyClashError) this.lose(new LockLostError(this.spec.name, GONE, { cause: error }));
    else this.channel.reportError(error);
  }

  told(message: Message): void {
    if (message.kind === 'evicted') {
      this.endedElsewhere(this.named ? 'it was unlocked elsewhere' : 'it was forced open');
    } else if (message.kind === 'extended' && this.isValid()) {
      // Only a reply of its own can say until when that surely lasts.
      this.renew(Math.max(message.lease, this.renewal));
    }
  }

  private renewCommand(lease: number): Renew {
    return { verb: 'renew', lease, fenced: this.fenced, downgrade: this.downgraded, announce: false };
  }

  private renew(lease: number): void {
    this.renewingTo = lease;
    this.pendingAt = 0;
    this.exchange.send(this.renewCommand(lease));
  }

  private renewed(reply: Reply, sentAt: number, lease: number): void {
    if (!this.isValid()) return;
    if (reply.outcome !== 'ok') {
      this.endedElsewhere(GONE);
      return;
    }
    this.token = reply.token ?? this.token;
    this.deadline = Math.max(this.deadline, sentAt + lease - marginOf(lease));
    this.setAlarm();
  }

  private setAlarm(): void {
    const { deadline, renewal } = this;
    // When about a third has passed. Rounded, so that leases granted at about the same time are renewed in one call.
    const step = renewal / 120;
    this.channel.scheduler.set(this, renewal ? Math.floor((deadline - renewal * 0.65) / step) * step : deadline);
  }

  private lapse(time: number): void {
    const { exchange } = this;
    const cause = exchange.delivery?.explainSilence();
    if (!this.named && (cause || this.unanswered > 0)) {
      // The backend may keep it for another lease. It is given back once the lease that is known has ended there.
      const margin = marginOf(this.renewal || this.deadline - this.grantedAt);
      this.channel.scheduler.at(time + margin, () => exchange.discard(0));
    }
    const how = this.renewal ? 'its lease could not be renewed in time' : 'its lease ran out';
    this.lose(new LockLostError(this.spec.name, how, cause && { cause }));
  }

  private endedElsewhere(how: string): void {
    this.lose(new LockLostError(this.spec.name, how));
    // A named owner sends no release for a lost hold, so nothing else would stop a late copy from taking it again.
    if (this.named && this.exchange.doubted) this.exchange.discard(0);
  }

  private lose(error: Error): void {
    if (this.state !== 'held') return;
    this.loss = error;
    this.exchange.close();
    this.end('lost');
    this.owner.lost?.(error);
  }

  private end(state: 'released' | 'lost'): void {
    this.state = state;
    this.channel.scheduler.clear(this);
    this.queue.remove(this);
  }
}
