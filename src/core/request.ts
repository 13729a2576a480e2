import { LockLostError } from '../errors.js';
import { ListNode } from '../support/list.js';
import { NEVER } from '../support/time.js';
import { type AcquireOptions, type Callback, type Cancellable, marginOf } from './acquire.js';
import type { LockSpec, Message, Reply, Session } from './backend.js';
import { type Channel, Exchange, type Handler } from './exchange.js';
import type { LeaseOwner } from './grant.js';
import type { Lease } from './lease.js';
import type { Alarm } from './scheduler.js';

/** Grants that may arrive expired in a row before the lease is taken to be shorter than the round trip. */
const MOST_EXPIRED_GRANTS = 5;

type Granted = Extract<Message, { kind: 'granted' }>;

/**
 * - `local`: it waits in its `LocalQueue`, and the backend does not know it.
 * - `joining`: its first acquire is under way.
 * - `queued`: it stands in the backend's queue.
 * - `confirming`: a message said that it was granted, and it has asked whether that is so.
 */
type State = 'local' | 'joining' | 'queued' | 'confirming' | 'ended';

/** What a request needs of its `LocalQueue`. */
export interface RequestQueue {
  /** Takes over a request that another queue has let go, and that has just joined the end of the backend's. */
  adopt(request: Request): void;
  /** `request` has joined the end of the backend's queue. */
  queued(request: Request): void;
  checkInBy(time: number): void;
  checkBehind(request: Request): void;
  granted(request: Request, exchange: Exchange, time: number, deadline: number, token: number | undefined): void;
  remove(request: Request): void;
}

/** A caller's wait for a lock, from its start until it is granted, refused or given up. */
export class Request extends ListNode<Request> implements Handler, Alarm, Cancellable {
  position = -1;
  /** Undefined while it is local. */
  exchange: Exchange | undefined = undefined;
  /** The id right before it in the backend, when it joined the queue. */
  ahead: string | undefined = undefined;
  protected state: State = 'local';
  private expiredGrants = 0;
  /**
   * The connection on which it joined the queue, while it has joined only once. Otherwise a message about its
   * id could stem from an earlier place or another server, and is only a reason to ask.
   */
  private queuedOn: Session | undefined = undefined;
  /** A message that overtook the reply. */
  private early: [Granted, Session | undefined] | undefined = undefined;

  constructor(
    protected readonly channel: Channel,
    protected queue: RequestQueue,
    readonly spec: LockSpec,
    readonly options: AcquireOptions,
    readonly callback: Callback<Lease>,
    /** Who is to have its lease. */
    readonly owner: LeaseOwner,
  ) {
    super();
  }

  /** Joins the queue or checks in. Once the wait is over, this is the last try. */
  verify(): void {
    if (this.exchange?.delivery) return;
    const { channel } = this;
    const { startedAt, until, lease, group } = this.options;
    const last = until <= startedAt || (until !== NEVER && until <= channel.scheduler.now());
    if (this.state === 'local') this.state = 'joining';
    this.exchange ??= new Exchange(channel, this.spec, this);
    this.exchange.send({ verb: 'acquire', lease, pushedLease: this.pushedLease(), last, group });
    if (last) this.exchange.startTimeout();
  }

  /** The wait is over. */
  ring(): void {
    if (this.exchange?.delivery) this.exchange.startTimeout();
    else this.verify();
  }

  answered(reply: Reply, sentAt: number): void {
    const { outcome } = reply;
    const { lease } = this.options;
    if (this.state !== 'joining' && this.missedNews(outcome)) this.queue.checkBehind(this);
    if (outcome === 'granted' || outcome === 'found') {
      this.accept(sentAt + lease - marginOf(lease), reply.token);
    } else if (outcome === 'refused') {
      // Only a late copy can still take something.
      if (!this.exchange?.doubted) this.dropExchange()?.close();
      this.cancel();
      this.callback.refused();
    } else {
      this.keepWaiting(reply);
    }
  }

  told(message: Message, session: Session | undefined): void {
    if (message.kind === 'expiring') this.queue.checkInBy(this.channel.scheduler.now() + message.checkIn);
    // The eviction may have overtaken its grant, so nothing more is believed about this id.
    else if (message.kind === 'evicted') this.startOver();
    else if (message.kind !== 'granted') return;
    else if (this.exchange?.delivery) this.early = [message, session];
    else this.acceptPushed(message, session);
  }

  failed(error: unknown): void {
    if (this.state === 'ended') return;
    this.cancel();
    this.callback.failed(error);
  }

  /** Ends it, and takes back whatever it still has in the backend. */
  cancel(): void {
    if (this.state === 'ended') return;
    this.state = 'ended';
    this.exchange?.discard(this.options.lease);
    this.channel.scheduler.clear(this);
    this.queue.remove(this);
  }

  /**
   * A waiter that is granted the lock may be frozen, and the lock is then idle for this long. A latch's waiter keeps
   * nobody out, and has longer to find that it has passed.
   */
  protected pushedLease(): number {
    const { watchdogTimeout } = this.channel;
    return Math.min(this.options.lease, this.spec.kind === 'latch' ? watchdogTimeout : Math.floor(watchdogTimeout / 3));
  }

  /** Whether a check-in shows that a message was missed, or that the client was taken for dead. */
  private missedNews(outcome: Reply['outcome']): boolean {
    return outcome === 'found' ? !this.early && this.state === 'queued' : outcome === 'granted' || outcome === 'queued';
  }

  protected keepWaiting({ outcome, ahead, checkIn = 0 }: Reply): void {
    const { early, exchange } = this;
    const time = this.channel.scheduler.now();
    const isFirstReply = this.state === 'joining';
    this.state = 'queued';
    this.early = undefined;
    if (isFirstReply || outcome === 'queued') {
      this.queuedOn = isFirstReply && !exchange?.doubted ? exchange?.session : undefined;
      this.ahead = ahead;
      this.queue.queued(this);
    }
    this.queue.checkInBy(time + checkIn);
    if (early) this.acceptPushed(...early);
    else if (time >= this.options.until) this.verify();
  }

  private acceptPushed({ expiry, token }: Granted, session: Session | undefined): void {
    const lease = this.pushedLease();
    // A fixed lease must last its full time even if this client is never heard from again.
    const isEnough = lease === this.options.lease || this.options.renewed;
    if (session && session === this.queuedOn && isEnough) {
      const time = this.channel.scheduler.now();
      const left = expiry - session.serverTime;
      const deadline = Math.min(session.sentAt + left - marginOf(left), time + lease - marginOf(lease));
      if (deadline - time > lease * 0.9) {
        this.accept(deadline, token);
        return;
      }
    }
    // Asking again confirms the grant and starts its full lease.
    this.state = 'confirming';
    this.verify();
  }

  private accept(deadline: number, token: number | undefined): void {
    const grantedAt = this.channel.scheduler.now();
    const exchange = this.exchange as Exchange;
    if (grantedAt < deadline) {
      this.exchange = undefined;
      this.queue.granted(this, exchange, grantedAt, deadline, token);
    } else if (++this.expiredGrants < MOST_EXPIRED_GRANTS) {
      this.startOver();
    } else {
      const how = `a lease of ${this.options.lease} ms ends before Redis's reply arrives`;
      this.failed(new LockLostError(this.spec.name, how));
    }
  }

  /** Gives back whatever the id has, and asks again under a new one. */
  protected startOver(): void {
    this.dropExchange()?.discard(this.options.lease);
    this.state = 'joining';
    this.unlink();
    this.verify();
  }

  private dropExchange(): Exchange | undefined {
    const { exchange } = this;
    this.exchange = this.ahead = this.early = this.queuedOn = undefined;
    return exchange;
  }
}
