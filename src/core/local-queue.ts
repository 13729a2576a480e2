import { List } from '../support/list.js';
import { NEVER } from '../support/time.js';
import type { LockSpec, Watch } from './backend.js';
import type { Channel, Exchange } from './exchange.js';
import { Grant, type GrantQueue } from './grant.js';
import { Lease } from './lease.js';
import { Request, type RequestQueue } from './request.js';
import type { Alarm } from './scheduler.js';

/** How long after the backend granted it a lock may pass within a client. It bounds unfairness and staleness. */
const TURN = 5;
/** A fixed lease passes only if it is so long that a turn's worth of it is not missed. */
const SHORTEST_PASSED_LEASE = 1000;
const CHECK_IN_PERIOD = 1000;
/** How many requests of named owners go with one check-in. */
const NAMED_PER_CHECK_IN = 8;

/** A client's local queues, by the name of their lock. */
export type Queues = Record<string, LocalQueue | undefined>;

/** All that one client has going on one lock: its grants, its requests, and the passing between them. */
export class LocalQueue implements Alarm, RequestQueue, GrantQueue {
  position = -1;
  readonly grants = new List<Grant>();
  /** Requests in the backend's queue, in its order. */
  private remote: List<Request> | undefined = undefined;
  /** Those of them that have a named owner, the one that has gone longest without a check-in first. */
  private named: Set<Request> | undefined = undefined;
  /** Requests that may be passed the lock, and that the backend does not know. */
  private local: List<Request> | undefined = undefined;
  /** The one request that holds a place in the backend's queue for the local ones. */
  private representative: Request | undefined = undefined;
  private readonly watch: Watch | undefined;
  requests = 0;
  private checkInAt = NEVER;
  /** Until when the newest grant may be passed on. */
  private turnEnd = 0;

  /** It stands in `listing` under `key` until it is empty. */
  constructor(
    private readonly channel: Channel,
    private readonly queues: Queues,
    spec: LockSpec,
    private readonly listing = queues,
    private readonly key = spec.name,
  ) {
    listing[key] = this;
    this.watch = channel.backend.watch?.(spec);
  }

  add(request: Request): void {
    const { startedAt, until } = request.options;
    const waits = until > startedAt;
    this.requests++;
    if (waits && until !== NEVER) this.channel.scheduler.set(request, until);
    if (!waits || request.spec.fair || !this.isPassable(request)) {
      request.verify();
    } else if (this.representative || this.local?.size || this.grants.size) {
      this.local ??= new List();
      this.local.push(request);
      if (this.local.size === 1) this.sendRepresentative();
    } else {
      this.representative = request;
      request.verify();
    }
  }

  adopt(request: Request): void {
    this.requests++;
    this.queued(request);
  }

  queued(request: Request): void {
    this.remote ??= new List();
    this.remote.push(request);
    if (request.spec.owner !== undefined) this.named = (this.named ?? new Set<Request>()).add(request);
    this.watch?.queued();
    this.checkInBy(this.channel.scheduler.now() + CHECK_IN_PERIOD);
  }

  granted(request: Request, exchange: Exchange, time: number, deadline: number, token: number | undefined): void {
    const { channel, queues } = this;
    const { spec } = request;
    // A condition's waiters have queues of their own, but their grants belong with the others.
    const home = this.listing === queues ? this : (queues[spec.name] ?? new LocalQueue(channel, queues, spec));
    const grant = new Grant(channel, home, exchange, request.options, time, deadline, token);
    home.grants.push(grant);
    home.turnEnd = this.isPassable(request) ? time + TURN : 0;
    this.issueLease(request, grant, exchange.id);
  }

  remove(member: Request | Grant): void {
    member.unlink();
    if (member instanceof Request) {
      this.named?.delete(member);
      this.requests--;
      if (member === this.representative) this.representative = undefined;
    }
    if (this.local) this.sendRepresentative();
    if (this.requests > 0 || this.grants.size > 0) return;
    this.checkInAt = NEVER;
    this.channel.scheduler.clear(this);
    this.watch?.end();
    delete this.listing[this.key];
  }

  pass(grant: Grant, time: number): boolean {
    if (!grant.asGranted || time >= this.turnEnd || grant !== this.grants.last) return false;
    const { spec, options } = grant.lease;
    const head = this.remote?.first;
    // The request right behind it in the backend would be next anyway, so that keeps even strict order.
    const isNext = head !== undefined && head.ahead === grant.place;
    const heir = isNext ? head : spec.fair ? undefined : (this.representative ?? this.local?.first);
    if (!heir || !this.isPassable(heir)) return false;
    if (heir.options.lease !== options.lease || heir.options.renewed !== options.renewed) return false;
    this.issueLease(heir, grant, isNext ? (heir.exchange?.id ?? '') : grant.place);
    return true;
  }

  checkInBy(time: number): void {
    this.checkInAt = Math.min(this.checkInAt, time);
    this.ringBy(time);
  }

  /** `request` missed a message, so check the next two as well. A long run is so caught up in a few round trips. */
  checkBehind(request: Request): void {
    let asked = 0;
    for (let next = request.next; next && asked < 2; next = next.next) {
      if (next.exchange?.delivery) continue;
      next.verify();
      asked++;
    }
  }

  /** Removes the requests that the backend does not know, and returns them. */
  drainLocal(): Request[] {
    return this.local?.drain() ?? [];
  }

  ring(time: number): void {
    this.sendRepresentative();
    const oldest = this.remote?.first;
    if (time >= this.checkInAt) {
      this.checkInAt = oldest ? time + CHECK_IN_PERIOD : NEVER;
      // The backend grants and drops from the head, so whatever has happened to any of them has happened to the oldest.
      oldest?.verify();
      if (this.named) this.checkInNamed(this.named);
    }
    this.ringBy(this.checkInAt);
  }

  private issueLease(request: Request, grant: Grant, place: string): void {
    const lease = new Lease(grant, request.spec, request.options, request.owner);
    grant.giveTo(lease, place);
    request.cancel();
    request.callback.granted(lease);
  }

  /** A request may share its named owner's hold from anywhere in the queue, but only when it asks. So they take turns. */
  private checkInNamed(named: Set<Request>): void {
    let left = Math.min(named.size, NAMED_PER_CHECK_IN);
    for (const request of named) {
      if (left-- === 0) return;
      named.delete(request);
      named.add(request);
      request.verify();
    }
  }

  /** Queues the first local request in the backend, unless the lock may yet be passed to it. */
  private sendRepresentative(): void {
    const next = this.local?.first;
    if (!next || this.representative) return;
    const passableUntil = this.grants.last?.lease.spec.fair === false ? this.turnEnd : 0;
    const { scheduler } = this.channel;
    if (passableUntil > 0 && (scheduler.dueAt(this) === passableUntil || scheduler.now() < passableUntil)) {
      this.ringBy(passableUntil);
      return;
    }
    next.unlink();
    this.representative = next;
    next.verify();
  }

  /** Only a plain exclusive lock passes: any other kind of hold is recorded in the backend as its holder's own. */
  private isPassable({ spec, options }: Request): boolean {
    const isPlain = spec.kind === 'lock' && spec.weight === undefined && !spec.fenced && spec.owner === undefined;
    return isPlain && this.channel.backend.allowsPassing && (options.renewed || options.lease >= SHORTEST_PASSED_LEASE);
  }

  private ringBy(time: number): void {
    const { scheduler } = this.channel;
    if (time < scheduler.dueAt(this)) scheduler.set(this, time);
  }
}
