import type { Ask } from '../backends/redis/asks.js';
import { Operation, type Sender, type Session } from '../backends/redis/operation.js';
import type { Message, Reply } from '../backends/redis/protocol.js';
import type { Engine } from './engine.js';

/** Whoever is in charge of a ticket at this stage of its life: a waiter, then a grant, then an errand. */
export interface Agent {
  answered(reply: Reply, sentAt: number): void;
  failed(error: Error): void;
  told?(message: Message, session: Session | undefined): void;
  /** Asks Redis how things stand. */
  verify?(): void;
}

/** A request's id at Redis, with the one operation that it has under way. */
export class Ticket implements Sender {
  /** The register's own. */
  slot = -1;
  serial = 0;
  doubted = false;
  /** Whether Redis may know of it. */
  sent = false;
  /** The connection of its latest reply. */
  session: Session | undefined = undefined;
  operation: Operation | undefined = undefined;
  readonly #engine: Engine;
  #stalledBefore = 0;

  constructor(
    engine: Engine,
    readonly name: string,
    readonly key: string,
    readonly id: string,
    public agent: Agent,
  ) {
    this.#engine = engine;
  }

  /** Replaces the operation under way, which is then never sent again. */
  send(ask: Ask, group?: object): void {
    this.withdraw();
    this.#stalledBefore = this.#engine.scheduler.stalledFor;
    this.operation = new Operation(this, ask, group);
    this.#engine.store.send(this.operation);
  }

  withdraw(): void {
    if (!this.operation) return;
    this.sent ||= this.operation.sentAt > 0;
    this.operation.withdraw();
    this.operation = undefined;
  }

  answered(reply: Reply, sentAt: number, session: Session): void {
    this.withdraw();
    this.session = session;
    this.agent.answered(reply, sentAt);
  }

  failed(error: Error): void {
    this.withdraw();
    this.agent.failed(error);
  }

  /** When Redis will have been silent about the operation under way for a whole `commandTimeout`. */
  overdueAt(operation: Operation): number {
    const { store, scheduler, settings } = this.#engine;
    return store.silentSince(operation) + settings.commandTimeout + scheduler.stalledFor - this.#stalledBefore;
  }
}
