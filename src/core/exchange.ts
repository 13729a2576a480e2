import type { Backend, Command, Delivery, LockSpec, Message, Reply, Sender, Session } from './backend.js';
import type { Scheduler } from './scheduler.js';

/** What the parts of one core share. */
export interface Context {
  readonly backend: Backend;
  readonly scheduler: Scheduler;
  readonly watchdogTimeout: number;
  readonly commandTimeout: number;
  readonly exchanges: Exchanges;
  /** Once true, nothing more may be sent. */
  readonly stopped: boolean;
  /** Counts the leases and calls that closing waits for. */
  addBusy(change: 1 | -1): void;
  /** For a failure that has no caller to reject. */
  reportError(error: Error): void;
}

/** Whoever is in charge of an exchange: first a `Request`, then a `Lease`, and last the `Call` that releases it. */
export interface Handler {
  answered(reply: Reply, sentAt: number): void;
  failed(error: Error): void;
  told?(message: Message, session: Session | undefined): void;
  /** Asks the backend how things stand. */
  verify?(): void;
}

/** The commands and replies under one id. One command is under way at a time. */
export class Exchange implements Sender {
  readonly id: string;
  doubted = false;
  /** The connection of its latest reply. */
  session: Session | undefined = undefined;
  /** The command under way. */
  delivery: Delivery | undefined = undefined;
  /** Whether a command that is no longer under way may have reached the backend. */
  known = false;
  private stalledBefore = 0;
  private readonly slot: number;
  private readonly serial: number;

  /** With `id`, it is about a request that exists already, and gets no messages. */
  constructor(
    private readonly context: Context,
    readonly spec: LockSpec,
    public handler: Handler,
    id?: string,
  ) {
    const { exchanges } = context;
    this.slot = exchanges.free.pop() ?? exchanges.slots.length;
    this.serial = ++exchanges.opened;
    this.id = id ?? `${context.backend.clientId}:${this.serial}.${this.slot}`;
    exchanges.slots[this.slot] = this;
  }

  /** Oldest first, so that requests which are sent again keep their order. */
  static all({ exchanges }: Context): Exchange[] {
    return exchanges.slots.filter((exchange) => exchange !== undefined).sort((a, b) => a.serial - b.serial);
  }

  static find({ exchanges }: Context, id: string): Exchange | undefined {
    const exchange = exchanges.slots[Number(id.slice(id.lastIndexOf('.') + 1))];
    return exchange?.id === id ? exchange : undefined;
  }

  /** Replaces the command under way, which is then never sent again. */
  send(command: Command, handler = this.handler): void {
    if (this.delivery) this.withdraw();
    this.handler = handler;
    this.stalledBefore = this.context.scheduler.stalledFor;
    this.delivery = this.context.backend.send(this, command);
  }

  handTo(handler: Handler): void {
    this.handler = handler;
  }

  withdraw(): void {
    if (!this.delivery) return;
    this.known ||= this.delivery.sent;
    this.delivery.withdraw();
    this.delivery = undefined;
  }

  /** It gets no more replies or messages. It can still be used to release its id. */
  close(): void {
    const { exchanges } = this.context;
    if (this.delivery) this.withdraw();
    if (exchanges.slots[this.slot] !== this) return;
    exchanges.slots[this.slot] = undefined;
    if (exchanges.free.push(this.slot) === exchanges.slots.length && exchanges.slots.length > 1024) {
      exchanges.slots = [];
      exchanges.free = [];
    }
  }

  /** When the backend will have been silent about `delivery` for a whole `commandTimeout`. */
  overdueAt(delivery: Delivery): number {
    const { scheduler, commandTimeout } = this.context;
    return delivery.silentSince() + commandTimeout + scheduler.stalledFor - this.stalledBefore;
  }

  doubt(): void {
    this.doubted = true;
  }

  answered(reply: Reply, sentAt: number, session: Session): void {
    this.delivery = undefined;
    this.known = true;
    this.session = session;
    this.handler.answered(reply, sentAt);
  }

  failed(error: Error): void {
    this.withdraw();
    this.handler.failed(error);
  }
}

/** The open exchanges, kept by `Exchange` alone. An id ends in its slot, so finding one needs no hash table. */
export class Exchanges {
  slots: (Exchange | undefined)[] = [];
  free: number[] = [];
  opened = 0;
}
