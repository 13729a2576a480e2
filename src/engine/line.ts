import { List } from '../support/list.js';
import { NEVER, now } from '../support/time.js';
import { type Claim, EXCLUSIVE } from './claim.js';
import type { Engine } from './engine.js';
import type { Grant } from './grant.js';
import type { Watch } from './lookout.js';
import type { Alarm } from './scheduler.js';
import type { Waiter } from './waiter.js';

/** How long after Redis granted it a lock may pass within a client. It bounds both unfairness and staleness. */
const TURN = 5;
/** A fixed lease passes only if it is so long that a turn's worth of it is not missed. */
const SHORTEST_PASSED_LEASE = 1000;
const CHECK_IN_PERIOD = 1000;

/** All that one client has going on one lock: its grants, its waiters, and the passing between them. */
export class Line implements Alarm {
  position = -1;
  readonly grants = new List<Grant>();
  /** Waiters in Redis's queue, in its order. */
  private queued: List<Waiter> | undefined = undefined;
  /** Waiters that may be passed the lock and have not been to Redis. The scout stands there for them. */
  private local: List<Waiter> | undefined = undefined;
  private scout: Waiter | undefined = undefined;
  private readonly key: string;
  private readonly watch: Watch | undefined;
  private waiters = 0;
  private checkInAt = NEVER;
  private reportedStall: object | undefined = undefined;

  constructor(
    private readonly engine: Engine,
    claim: Claim,
    /** False for a sleeper's own line, which the engine does not list. */
    private readonly shared = true,
  ) {
    this.key = claim.key;
    this.watch = engine.lookout?.join(claim);
  }

  add(waiter: Waiter): void {
    const { claim, terms } = waiter;
    const waits = terms.until > terms.startedAt;
    this.waiters++;
    if (waits) this.engine.scheduler.set(waiter, terms.until);
    if (!waits || claim.fair || !isPassable(waiter)) {
      waiter.verify();
    } else if (this.scout || this.local?.size || this.grants.size) {
      this.local ??= new List();
      this.local.push(waiter);
      if (this.local.size === 1) this.sendScout();
    } else {
      this.scout = waiter;
      waiter.verify();
    }
  }

  /** Notes that `waiter` has joined the end of Redis's queue. */
  queue(waiter: Waiter): void {
    this.queued ??= new List();
    this.queued.push(waiter);
    this.watch?.listen();
    this.checkInBy(now() + CHECK_IN_PERIOD);
  }

  removeWaiter(waiter: Waiter): void {
    waiter.unlink();
    this.waiters--;
    if (waiter === this.scout) {
      this.scout = undefined;
      this.sendScout();
    }
    this.endIfEmpty();
  }

  removeGrant(grant: Grant): void {
    grant.unlink();
    this.sendScout();
    this.endIfEmpty();
  }

  /** Hands `grant` to a waiter of this client without a round trip, if that is still allowed. */
  pass(grant: Grant, time: number): boolean {
    if (this.waiters === 0 || time >= turnEnd(grant)) return false;
    const head = this.queued?.first;
    // The waiter right behind it in Redis would be next anyway, so that keeps even strict order.
    const isNext = head?.ahead === grant.place;
    const heir = isNext ? head : grant.fair ? undefined : (this.scout ?? this.local?.first);
    if (!heir || !isPassable(heir) || heir.lease !== grant.lease || heir.terms.renewed !== grant.renewal > 0)
      return false;
    if (isNext) grant.place = heir.ticket?.id ?? '';
    grant.fair = heir.claim.fair;
    heir.inherit(grant);
    return true;
  }

  checkInBy(time: number): void {
    this.checkInAt = Math.min(this.checkInAt, time);
    this.ringBy(time);
  }

  /** Two for each one, so that a long run of missed news is caught up in a few round trips. */
  checkBehind(waiter: Waiter): void {
    let asked = 0;
    for (let next = waiter.next; next && asked < 2; next = next.next) {
      if (next.ticket?.operation) continue;
      next.verify();
      asked++;
    }
  }

  /** Those of its waiters that have no ticket. */
  takeLocalWaiters(): Waiter[] {
    return this.local?.drain() ?? [];
  }

  ring(time: number): void {
    this.sendScout();
    const oldest = this.queued?.first;
    if (time >= this.checkInAt) {
      this.checkInAt = oldest ? time + CHECK_IN_PERIOD : NEVER;
      // Redis grants and drops from the head, so whatever has happened to any of them has happened to the oldest.
      oldest?.verify();
      if (oldest) this.reportStall(oldest, time);
    }
    this.ringBy(this.checkInAt);
  }

  /** Queues the first local waiter in Redis, unless the lock may yet be passed to it. */
  private sendScout(): void {
    const next = this.local?.first;
    if (!next || this.scout) return;
    const grant = this.grants.first;
    const passableUntil = grant && !grant.fair ? turnEnd(grant) : 0;
    if (passableUntil > 0 && now() < passableUntil) {
      this.ringBy(passableUntil);
      return;
    }
    next.unlink();
    this.scout = next;
    next.verify();
  }

  private reportStall(waiter: Waiter, time: number): void {
    const grant = this.grants.first;
    if (!grant || grant.holder === this.reportedStall) return;
    const { startedAt } = waiter.terms;
    if (time - Math.max(startedAt, grant.grantedAt) < this.engine.settings.watchdogTimeout) return;
    this.reportedStall = grant.holder;
    this.engine.reporter.report('stalled', { name: waiter.claim.name, waited: time - startedAt });
  }

  private ringBy(time: number): void {
    if (time < this.engine.scheduler.dueAt(this)) this.engine.scheduler.set(this, time);
  }

  private endIfEmpty(): void {
    if (this.waiters > 0 || this.grants.size > 0) return;
    this.checkInAt = NEVER;
    this.engine.scheduler.clear(this);
    this.watch?.leave();
    if (this.shared) this.engine.lines.delete(this.key);
  }
}

function isPassable({ claim, terms, lease }: Waiter): boolean {
  return claim.mode === EXCLUSIVE && (terms.renewed || lease >= SHORTEST_PASSED_LEASE);
}

function turnEnd(grant: Grant): number {
  return grant.mode === EXCLUSIVE ? grant.grantedAt + TURN : 0;
}
