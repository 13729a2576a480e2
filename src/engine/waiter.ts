import type { Ask } from '../backends/redis/asks.js';
import type { Session } from '../backends/redis/operation.js';
import type { Message, Reply } from '../backends/redis/protocol.js';
import { LockLostError } from '../errors.js';
import { ListNode } from '../support/list.js';
import { NEVER, now } from '../support/time.js';
import { type Claim, deadlineOf, type Taker, type Terms } from './claim.js';
import type { Engine } from './engine.js';
import { Grant } from './grant.js';
import type { Line } from './line.js';
import type { Alarm } from './scheduler.js';
import type { Agent, Ticket } from './ticket.js';

/** Grants that may arrive spent in a row before the lease is taken to be shorter than the round trip. */
const MOST_SPENT_GRANTS = 5;

/** A caller's request from its start until it is granted, refused or given up. */
export class Waiter extends ListNode<Waiter> implements Agent, Alarm {
  position = -1;
  ticket: Ticket | undefined = undefined;
  /** The id right before it in Redis, when it joined the queue. */
  ahead: string | undefined = undefined;
  readonly lease: number;
  private done = false;
  private spentGrants = 0;
  private confirming = false;
  /**
   * The connection on which it joined the queue, while it has joined only once. Otherwise a message about its
   * id could stem from an earlier place or another server, and is only a reason to ask.
   */
  private queuedOn: Session | undefined = undefined;
  /** A message that overtook the reply. */
  private early: [Message, Session | undefined] | undefined = undefined;

  constructor(
    protected readonly engine: Engine,
    readonly line: Line,
    readonly claim: Claim,
    readonly terms: Terms,
    private readonly taker: Taker<Grant>,
  ) {
    super();
    this.lease = terms.lease || engine.settings.watchdogTimeout;
  }

  /** Joins the queue or checks in. Once the wait is over, this is the last try. */
  verify(): void {
    if (this.ticket?.operation) return;
    const { engine, terms } = this;
    const last = terms.until <= terms.startedAt || (terms.until !== NEVER && terms.until <= now());
    this.ticket ??= engine.issueTicket(this.claim, this);
    this.ticket.send(this.ask(last), this.claim.mode.polled ? undefined : terms.group);
    if (last) this.ring(0);
  }

  /** The wait is over. */
  ring(time: number): void {
    const { ticket, engine } = this;
    if (!ticket?.operation) {
      this.verify();
      return;
    }
    const overdueAt = ticket.overdueAt(ticket.operation);
    if (time < overdueAt) engine.scheduler.set(this, overdueAt);
    else this.failed(engine.store.explainSilence(ticket.operation));
  }

  answered(reply: Reply, sentAt: number): void {
    const { outcome } = reply;
    const wasQueued = this.ahead !== undefined;
    // A message was missed, or the client was taken for dead. Either may have happened to those behind it.
    const surprised =
      outcome === 'found' ? !this.early && !this.confirming : outcome === 'granted' || outcome === 'queued';
    if (wasQueued && surprised) this.line.checkBehind(this);
    this.confirming = false;
    if (outcome === 'granted' || outcome === 'found') {
      this.accept(deadlineOf(sentAt, this.lease), reply.value);
    } else if (outcome === 'refused') {
      this.end(this.ticket?.doubted === true);
      this.taker.refused();
    } else {
      if (outcome === 'queued' || !wasQueued) {
        this.queuedOn = wasQueued || this.ticket?.doubted ? undefined : this.ticket?.session;
        this.ahead = reply.detail;
        this.line.queue(this);
      }
      this.keepWaiting(reply.value);
    }
  }

  told(message: Message, session: Session | undefined): void {
    if (message.kind === 'expiring') this.line.checkInBy(now() + message.value);
    // The eviction may have overtaken its grant, so nothing more is believed about this id.
    else if (message.kind === 'evicted') this.startOver();
    else if (message.kind !== 'granted') return;
    else if (this.ticket?.operation) this.early = [message, session];
    else this.acceptPushed(message, session);
  }

  failed(error: unknown): void {
    if (this.done) return;
    this.end(true);
    this.taker.failed(error);
  }

  cancel(): void {
    if (!this.done) this.end(true);
  }

  /** Takes over a grant of the same client in place of its own. */
  inherit(grant: Grant): void {
    this.end(true);
    this.taker.granted(grant);
  }

  protected ask(last: boolean): Ask {
    return this.claim.mode.acquire(this.lease, this.engine.settings.watchdogTimeout, last);
  }

  /** The line that its grant joins. */
  protected home(): Line {
    return this.line;
  }

  private keepWaiting(untilExpiry: number): void {
    const { early } = this;
    const time = now();
    this.early = undefined;
    this.line.checkInBy(time + untilExpiry);
    if (early) this.acceptPushed(...early);
    else if (time >= this.terms.until) this.verify();
  }

  private acceptPushed(message: Message, session: Session | undefined): void {
    if (session && session === this.queuedOn) {
      const time = now();
      const deadline = Math.min(
        deadlineOf(session.sentAt, message.value - session.serverTime),
        deadlineOf(time, this.lease),
      );
      const wholeLease = this.lease <= this.engine.settings.watchdogTimeout && deadline - time > this.lease * 0.9;
      if (wholeLease) {
        this.accept(deadline, message.token);
        return;
      }
    }
    // Asking again confirms the grant and starts its full lease.
    this.confirming = true;
    this.verify();
  }

  private accept(deadline: number, token: number): void {
    const time = now();
    if (time < deadline) {
      const grant = new Grant(this.engine, this.home(), this.ticket as Ticket, this, deadline, time);
      if (token > 0) grant.token = token;
      this.ticket = undefined;
      this.end(false);
      this.taker.granted(grant);
    } else if (++this.spentGrants < MOST_SPENT_GRANTS) {
      this.startOver();
    } else {
      this.failed(new LockLostError(this.claim.name, `a lease of ${this.lease} ms ends before Redis's reply arrives`));
    }
  }

  /** Gives back whatever the id has, and asks again under a new one. */
  private startOver(): void {
    if (this.ticket) this.engine.discard(this.ticket, this.claim.mode, this.lease);
    this.ticket = this.ahead = this.early = this.queuedOn = undefined;
    this.unlink();
    this.verify();
  }

  private end(mayBeKnown: boolean): void {
    const { ticket, engine } = this;
    this.done = true;
    if (ticket && mayBeKnown) engine.discard(ticket, this.claim.mode, this.lease);
    else if (ticket) engine.forget(ticket);
    engine.scheduler.clear(this);
    this.line.removeWaiter(this);
  }
}
