import type { Ask } from '../backends/redis/asks.js';
import type { Reply } from '../backends/redis/protocol.js';
import { ClientClosedError } from '../errors.js';
import type { Engine } from './engine.js';
import type { Alarm } from './scheduler.js';
import type { Agent, Ticket } from './ticket.js';

const ignore = (): void => {};

/** One operation whose caller waits no longer than `commandTimeout`, although the operation may go on. */
export class Errand implements Agent, Alarm {
  position = -1;
  /** Whether its caller is still waiting. */
  private awaited = true;

  constructor(
    private readonly engine: Engine,
    /** It is tried in the background until then. */
    private readonly persistUntil: number,
    private readonly resolve: (reply: Reply) => void = ignore,
    private readonly reject: (error: Error) => void = ignore,
  ) {}

  private ticket!: Ticket;

  start(ticket: Ticket, ask: Ask): void {
    const { engine } = this;
    this.ticket = ticket;
    ticket.agent = this;
    engine.busy++;
    if (engine.stopped) {
      this.failed(new ClientClosedError(ticket.name));
      return;
    }
    ticket.send(ask);
    this.ring(0);
  }

  answered(reply: Reply): void {
    this.resolve(reply);
    this.end();
  }

  failed(error: Error): void {
    this.reject(error);
    this.end();
  }

  ring(time: number): void {
    const { engine, ticket } = this;
    if (!ticket.operation) return;
    const overdueAt = ticket.overdueAt(ticket.operation);
    if (this.awaited && time < overdueAt) {
      engine.scheduler.set(this, overdueAt);
      return;
    }
    this.reject(engine.store.explainSilence(ticket.operation));
    this.stopAwaiting();
    if (time < this.persistUntil) engine.scheduler.set(this, this.persistUntil);
    else this.end();
  }

  private stopAwaiting(): void {
    if (this.awaited) this.engine.settled();
    this.awaited = false;
  }

  private end(): void {
    this.ticket.withdraw();
    this.engine.scheduler.clear(this);
    this.engine.forget(this.ticket);
    this.stopAwaiting();
  }
}
