import { ClientClosedError, KeyClashError, LockLostError, NotHeldError } from '../errors.js';
import { ListNode } from '../support/list.js';
import { NativePromise, RESOLVED } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import { type AcquireOptions, marginOf } from './acquire.js';
import type { LockSpec, Message, Release, Renew, Reply, Session } from './backend.js';
import { type Channel, type Exchange, type Handler, WITHDRAW } from './exchange.js';
import { CHECK_PERIOD, type Checkable } from './loss-detector.js';
import type { Alarm } from './scheduler.js';

const RELEASE_FOR_ALL: Release = { verb: 'release', forAll: true };
const GONE = 'Redis no longer knows this hold: it was forced out or evicted, or the server lost its data';

/** Whoever uses a lease. */
export interface LeaseOwner {
  lost?(error: Error): void;
  /** The client is closing. The lease stands a little longer. */
  closing?(error: Error): void;
}

/** What a grant knows of its `Lease`. */
interface Holder {
  readonly spec: LockSpec;
  readonly options: AcquireOptions;
  readonly owner: LeaseOwner;
}

/** What a grant needs of its `LocalQueue`. */
export interface GrantQueue {
  readonly requests: number;
  /** Passes the lock to a waiter of this client, if that is allowed. */
  pass(grant: Grant, time: number): boolean;
  remove(grant: Grant): void;
}

/** What the backend has granted, until it is released or lost. It ends here before the backend ends it. */
export class Grant extends ListNode<Grant> implements Handler, Alarm {
  position = -1;
  readonly background = true;
  /** It belongs to a named owner, who may be keeping it from elsewhere, and who outlives this client. */
  readonly named: boolean;
  // The rest is written by this class alone.
  lease!: Holder;
  /** The id whose turn in the backend's queue this is. */
  place: string;
  loss: Error | undefined = undefined;
  /** The lease that it is renewed to; 0 if it is left to run out. */
  renewal: number;
  /** False once it differs from what was asked for. */
  asGranted = true;
  private state: 'held' | 'released' | 'lost' = 'held';
  /** The caller of `release`, once the release is under way. */
  private releaser: { resolve(): void; reject(error: Error): void } | undefined = undefined;
  private fenced: boolean;
  private downgraded = false;
  /** The lease that the renewal under way asks for. */
  private renewingTo = 0;
  /** When the watchdog last found that renewal under way. */
  private pendingAt = 0;
  /** Extensions that the backend may have made without this client knowing. */
  private unanswered = 0;
  /** Where it stands in the `LossDetector`, once it is old enough. */
  private checked: Set<Checkable> | undefined = undefined;

  constructor(
    private readonly channel: Channel,
    private readonly queue: GrantQueue,
    private readonly exchange: Exchange,
    options: AcquireOptions,
    readonly grantedAt: number,
    public deadline: number,
    public token: number | undefined,
  ) {
    super();
    this.place = exchange.id;
    this.named = exchange.spec.owner !== undefined;
    this.fenced = exchange.spec.fenced;
    this.renewal = options.renewed ? options.lease : 0;
    exchange.handler = this;
    if (this.named) exchange.leaveInBackground();
    this.setAlarm();
  }

  /** Ends the lease that it had, if any. */
  giveTo(lease: Holder, place: string): void {
    this.lease = lease;
    this.place = place;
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

  /**
   * Makes it last at least `lease` from now.
   * `fence` gets it a token if it has none. `downgrade` makes it a reader's, and so does every later renewal, in case
   * an outage swallowed this one.
   */
  async extend(lease: number, change?: 'fence' | 'downgrade'): Promise<void> {
    const askedAt = this.channel.scheduler.now();
    if (!this.isValid(askedAt)) throw this.loss ?? new NotHeldError(this.exchange.spec.name);
    this.asGranted = false;
    this.downgraded ||= change === 'downgrade';
    if (change) this.fenced = change === 'fence';
    this.unanswered++;
    const reply = await this.channel
      .call(this.exchange.spec, this.renewCommand(lease), this.exchange.id)
      .catch((error) => {
        throw this.loss ?? error;
      });
    if (reply.outcome !== 'ok' && this.state === 'held') this.channel.losses.suspect(this.exchange.session as Session);
    this.renewed(reply, askedAt, lease);
    this.unanswered--;
    if (this.loss) throw this.loss;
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

  /** Ends it here, and leaves it to run out in the backend. */
  abandon(): void {
    this.lose(new ClientClosedError(this.exchange.spec.name));
  }

  /** Sends nothing more for it. Its owner is still told when it lapses. */
  leaveToRunOut(): void {
    this.exchange.withdraw();
    this.checked?.delete(this);
    this.renewal = 0;
    if (this.isValid()) this.setAlarm();
  }

  ring(time: number): void {
    if (!this.isValid(time)) return;
    if (time >= this.checkedFrom()) this.joinChecks();
    if (time < this.renewsAt()) {
      this.setAlarm();
      return;
    }
    const { delivery } = this.exchange;
    if (!delivery || this.renewingTo === 0) this.renew(this.renewal);
    else if (this.pendingAt > 0) delivery.hurry((this.pendingAt + time) / 2);
    this.pendingAt = time;
    // No answer means unknown, not lost: look again, ever sooner, until the deadline.
    const pause = Math.max((this.deadline - time) / 2, this.renewal / 30);
    this.channel.scheduler.set(this, Math.min(time + pause, this.deadline));
  }

  verify(): void {
    if (this.state === 'held' && !this.exchange.delivery) this.renew(this.renewal);
  }

  /** A renewal of 0 needs no replicas. */
  check(): void {
    if (this.state === 'held' && !this.exchange.delivery) this.renew(0);
  }

  answered(reply: Reply, sentAt: number): void {
    if (reply.outcome !== 'ok') this.channel.losses.suspect(this.exchange.session as Session);
    // A reconnect or a moved slot changes its session.
    else if (this.checked && !this.releaser) this.joinChecks();
    if (!this.releaser) this.renewed(reply, sentAt, this.renewingTo);
    // After a lost reply, "gone" is the work of the first copy.
    else if (reply.outcome === 'ok' || this.exchange.doubted) this.releaser.resolve();
    else this.releaser.reject(new LockLostError(this.exchange.spec.name, GONE));
  }

  failed(error: Error): void {
    if (this.releaser) this.releaser.reject(error);
    else if (error instanceof KeyClashError)
      this.lose(new LockLostError(this.exchange.spec.name, GONE, { cause: error }));
    // A check that fails says nothing about the hold, and would be reported every second.
    else if (this.renewingTo > 0) this.channel.reportError(error);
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
    // No replica has confirmed the answer to a renewal of 0.
    if (lease > 0) this.token = reply.token ?? this.token;
    this.deadline = Math.max(this.deadline, sentAt + lease - marginOf(lease));
    this.setAlarm();
  }

  private setAlarm(): void {
    this.channel.scheduler.set(this, Math.min(this.renewsAt(), this.checkedFrom(), this.deadline));
  }

  private renewsAt(): number {
    const { deadline, renewal, grantedAt } = this;
    if (renewal === 0) return NEVER;
    // When about a third has passed. Rounded, so that leases granted at about the same time are renewed in one call.
    const step = renewal / 120;
    const due = Math.floor((deadline - renewal * 0.65) / step) * step;
    // A pushed grant starts with only a third, and a short hold should still need no renewal.
    return Math.max(due, grantedAt + Math.min((deadline - grantedAt) / 4, CHECK_PERIOD));
  }

  private checkedFrom(): number {
    return this.checked || this.channel.stopped ? NEVER : this.grantedAt + CHECK_PERIOD;
  }

  private joinChecks(): void {
    this.checked?.delete(this);
    this.checked = this.channel.losses.add(this, this.exchange.session as Session);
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
    this.lose(new LockLostError(this.exchange.spec.name, how, cause && { cause }));
  }

  private endedElsewhere(how: string): void {
    this.lose(new LockLostError(this.exchange.spec.name, how));
    // A named owner sends no release for a lost hold, so nothing else would stop a late copy from taking it again.
    if (this.named && this.exchange.doubted) this.exchange.discard(0);
  }

  private lose(error: Error): void {
    if (this.state !== 'held') return;
    this.loss = error;
    this.exchange.close();
    this.end('lost');
    this.lease.owner.lost?.(error);
  }

  private end(state: 'released' | 'lost'): void {
    this.state = state;
    this.checked?.delete(this);
    this.channel.scheduler.clear(this);
    this.queue.remove(this);
  }
}
