import { ignore } from '../support/promises.js';
import type { Command, Release, Reply } from './backend.js';
import type { Context, Exchange, Handler } from './exchange.js';
import type { Alarm } from './scheduler.js';

/** Takes back one request. A named owner keeps what it holds through its others. */
export const WITHDRAW: Release = { verb: 'release', forAll: false };

/** The last command of an exchange. Its caller waits for at most `commandTimeout`, although the command may go on. */
export class Call implements Handler, Alarm {
  position = -1;
  private awaited = true;
  private exchange!: Exchange;

  constructor(
    private readonly context: Context,
    /** It is tried in the background until then. */
    private readonly persistUntil: number,
    private readonly resolve: (reply: Reply) => void = ignore,
    private readonly reject: (error: Error) => void = ignore,
  ) {}

  start(exchange: Exchange, command: Command, time: number): void {
    const { context } = this;
    this.exchange = exchange;
    context.addBusy(1);
    exchange.send(command, this);
    context.scheduler.set(this, time + context.commandTimeout);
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
    const { context, exchange } = this;
    const { delivery } = exchange;
    if (!delivery) return;
    const overdueAt = exchange.overdueAt(delivery);
    if (this.awaited && time < overdueAt) {
      context.scheduler.set(this, overdueAt);
    } else if (this.awaited && time < this.persistUntil) {
      this.reject(delivery.explainSilence());
      this.awaited = false;
      context.addBusy(-1);
      context.scheduler.set(this, this.persistUntil);
    } else {
      this.failed(delivery.explainSilence());
    }
  }

  private end(): void {
    this.exchange.close();
    this.context.scheduler.clear(this);
    if (this.awaited) this.context.addBusy(-1);
    this.awaited = false;
  }
}

/** Removes from the backend whatever `exchange` may have there, trying for as long as that could matter. */
export function discard(context: Context, exchange: Exchange, lease: number): void {
  // It may be on its way back already.
  if (exchange.handler instanceof Call) return;
  exchange.withdraw();
  const time = context.scheduler.now();
  if (exchange.known && !context.stopped) {
    new Call(context, time + lease + context.watchdogTimeout).start(exchange, WITHDRAW, time);
  } else {
    exchange.close();
  }
}
