import { type Ask, EXCLUSIVE, type Mode } from '../backends/redis/asks.js';
import { RedissonLayout } from '../backends/redis/layout.js';
import type { Session } from '../backends/redis/operation.js';
import type { Message, Reply } from '../backends/redis/protocol.js';
import { Store, type StoreSettings } from '../backends/redis/store.js';
import type { Target } from '../backends/redis/target.js';
import { ClientClosedError } from '../errors.js';
import type { Reporter } from '../events.js';
import { Table } from '../support/table.js';
import { NEVER, now } from '../support/time.js';
import type { Claim, Taker, Terms } from './claim.js';
import { Errand } from './errand.js';
import { Grant } from './grant.js';
import { Line } from './line.js';
import { Lookout } from './lookout.js';
import { Register } from './register.js';
import { Scheduler } from './scheduler.js';
import { type Agent, Ticket } from './ticket.js';
import { Waiter } from './waiter.js';

export interface EngineSettings extends StoreSettings {
  readonly watchdogTimeout: number;
}

type Place = Pick<Claim, 'name' | 'key'>;

/**
 * The life of a client's requests. A `Waiter` asks and waits, a `Grant` is renewed until it is released or
 * lost, and an `Errand` gives it back. One `Ticket` carries the request's id through all three.
 */
export class Engine {
  readonly store: Store;
  readonly scheduler = new Scheduler();
  readonly lines = new Table<Line>();
  readonly lookout: Lookout | undefined;
  /** Grants and errands that closing waits for. */
  busy = 0;
  closing = false;
  stopped = false;
  readonly #tickets: Register;
  #whenIdle: (() => void) | undefined;

  constructor(
    target: Target | undefined,
    readonly settings: EngineSettings,
    readonly reporter: Reporter,
  ) {
    this.store = new Store(target, settings, {
      message: (message, session) => this.#deliver(message, session),
      unsure: (session) => this.#verifyAll(session),
      error: (error) => reporter.report('error', error),
    });
    this.#tickets = new Register(this.store.clientId);
    const { layout } = this.store;
    this.lookout = layout instanceof RedissonLayout ? new Lookout(this, layout) : undefined;
  }

  acquire(claim: Claim, terms: Terms, taker: Taker<Grant>): Waiter {
    if (this.closing) throw new ClientClosedError(claim.name);
    const line = this.lineOf(claim);
    const waiter = new Waiter(this, line, claim, terms, taker);
    line.add(waiter);
    return waiter;
  }

  /** The caller must put a waiter or a grant in it. */
  lineOf(claim: Claim): Line {
    let line = this.lines.get(claim.key);
    if (!line) {
      line = new Line(this, claim);
      this.lines.set(claim.key, line);
    }
    return line;
  }

  /** Sends one operation, about the request `id` if one is given. */
  ask(place: Place, ask: Ask, id?: string): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const errand = new Errand(this, 0, resolve, reject);
      errand.start(this.issueTicket(place, errand, id), ask);
    });
  }

  issueTicket({ name, key }: Place, agent: Agent, id = this.#tickets.nextId()): Ticket {
    const ticket = new Ticket(this, name, key, id, agent);
    this.#tickets.add(ticket);
    return ticket;
  }

  /** Removes from Redis whatever `ticket` may have there, for as long as that could matter. */
  discard(ticket: Ticket, mode: Mode, lease: number): void {
    // It may be on its way back already.
    if (ticket.agent instanceof Errand) return;
    ticket.withdraw();
    if (!ticket.sent) {
      this.forget(ticket);
      return;
    }
    const answered = (): void => this.sweepAfter(ticket, mode);
    new Errand(this, now() + lease + this.settings.watchdogTimeout, answered).start(ticket, mode.withdraw);
  }

  /** A plain key has no room for a tombstone, so what a late copy may take is given back once all are void. */
  sweepAfter(ticket: Ticket, mode: Mode): void {
    if (!mode.polled || !ticket.doubted) return;
    const sweep = (): Promise<unknown> => this.ask(ticket, mode.withdraw, ticket.id).catch(() => {});
    this.scheduler.at(now() + this.settings.commandTimeout, sweep);
  }

  forget(ticket: Ticket): void {
    this.#tickets.remove(ticket);
  }

  settled(): void {
    if (--this.busy === 0) this.#whenIdle?.();
  }

  /** Rejects the waiters, gives open holds `grace` ms to finish, and disconnects. */
  async close(grace: number): Promise<void> {
    this.closing = true;
    const local = this.lines.values().flatMap((line) => line.takeLocalWaiters());
    for (const agent of [...local, ...this.#agents()]) {
      if (agent instanceof Waiter) agent.failed(new ClientClosedError(agent.claim.name));
    }
    // A named owner outlives its client.
    const named = this.#grants().filter((grant) => grant.named);
    for (const grant of this.#grants()) if (!grant.named) grant.holder?.closing(new ClientClosedError(grant.name));
    await this.#idle(now() + grace);
    for (const grant of this.#grants()) if (!grant.named) grant.abandon();
    // Errands end by themselves, within `commandTimeout`.
    await this.#idle(NEVER);
    this.stopped = true;
    for (const ticket of this.#tickets.all()) {
      if (!(ticket.agent instanceof Grant)) ticket.failed(new ClientClosedError(ticket.name));
    }
    this.scheduler.stop();
    for (const grant of named) grant.leaveToLease();
    this.store.close();
  }

  async #idle(until: number): Promise<void> {
    if (this.busy === 0) return;
    await new Promise<void>((resolve) => {
      this.#whenIdle = resolve;
      this.scheduler.at(until, resolve);
    });
  }

  #agents(): Agent[] {
    return this.#tickets.all().map((ticket) => ticket.agent);
  }

  #grants(): Grant[] {
    return this.#agents().filter((agent) => agent instanceof Grant);
  }

  #deliver(message: Message, session: Session | undefined): void {
    const ticket = this.#tickets.find(message.id);
    if (ticket) {
      ticket.agent.told?.(message, session);
    } else if (message.kind === 'granted' && message.id.startsWith(this.store.clientId)) {
      // Nobody waits for it, as when a failover brought back a cancelled request. A lapsed hold is not this
      // case: its message is long past, and it is left to its lease.
      this.#releaseStray(message);
    }
  }

  async #releaseStray({ id, detail }: Message): Promise<void> {
    try {
      const key: string = JSON.parse(detail);
      await this.ask({ name: key, key }, EXCLUSIVE.withdraw, id);
    } catch {
      // It lapses by itself within `watchdogTimeout`.
    }
  }

  #verifyAll(session: Session): void {
    for (const ticket of this.#tickets.all()) if (ticket.session === session) ticket.agent.verify?.();
  }
}
