import { List, ListNode } from '../../support/list.js';
import { now } from '../../support/time.js';
import { BATCH_SIZE, encodeBatch, splitBatch, takeBatch } from './batch.js';
import { Connection, type ConnectionSettings, type Role } from './connection.js';
import { clashError, outageError, REROUTED, Refusal, refusalOfEach } from './failures.js';
import type { Operation, Session } from './operation.js';
import { parseReply, type Reply, tookEffect } from './protocol.js';

/** Enough to keep Redis busy, and few enough that their replies never hold the event loop for long. */
const MOST_IN_FLIGHT = 2048;
/** A connection that is being made gets this long before an urgent operation starts another. */
const CONNECT_PATIENCE = 500;

export interface LinkSettings extends ConnectionSettings {
  /** Decides what becomes of an operation that was not answered. */
  setBack(operation: Operation, error: Error): void;
  dropped?(): void;
}

class Call extends ListNode<Call> {
  readonly sentAt = now();

  constructor(
    readonly serial: number,
    readonly operations: readonly Operation[],
    readonly session: Session,
  ) {
    super();
  }
}

/** The way to one server: sends each tick's operations as one script call and hands out the replies. */
export class Link {
  /** When Redis last answered a call, or was given one after a pause. */
  progressAt = 0;
  /** Whether one call may not span slots: on Cluster, and behind a proxy that has said so. */
  splits: boolean;
  readonly connection: Connection;
  readonly #settings: LinkSettings;
  readonly #outbox = new List<Operation>();
  readonly #calls = new List<Call>();
  #serial = 0;
  #inFlight = 0;
  #flushScheduled = false;
  #droppedAt = 0;

  constructor(role: Role, settings: LinkSettings) {
    this.#settings = settings;
    this.splits = role.tagFor !== undefined;
    this.connection = new Connection(
      role,
      settings,
      () => {
        for (const operation of this.#outbox.drain()) this.send(operation);
      },
      (error) => this.#dropped(error),
    );
  }

  get idle(): boolean {
    return this.#inFlight === 0 && this.#outbox.size === 0;
  }

  send(operation: Operation): void {
    const { session, failure, socket, inbox } = this.connection;
    if (operation.ask.once && operation.sentAt > 0 && now() - operation.createdAt > this.#settings.commandTimeout) {
      const problem = 'Redis did not say whether it has done it';
      operation.sender.failed(outageError(operation.sender.name, problem, operation.setback ?? REROUTED));
      return;
    }
    this.#outbox.push(operation);
    if (!session) {
      operation.setback ??= failure;
      socket.start();
    } else if (inbox.refusal && operation.ask.listens && /channel/.test(inbox.refusal.message)) {
      this.#failForChannels(operation);
    } else if (this.#outbox.size >= BATCH_SIZE && !operation.group) {
      this.#flush();
    } else if (!this.#flushScheduled) {
      this.#flushScheduled = true;
      // While Redis is busy with earlier calls, a whole turn of the event loop can be gathered at no cost.
      if (this.#inFlight === 0) process.nextTick(this.#flushOnTick);
      else setImmediate(this.#flushOnTick);
    }
  }

  /** Starts a new connection if nothing has come of this one `since`, because a hold cannot wait it out. */
  hurry(since: number): void {
    const { session, socket, replicas } = this.connection;
    const heardAt = Math.max(this.progressAt, replicas.heardAt);
    // A connection that was slow before is given its usual time.
    const stuck = session
      ? heardAt < since && now() - heardAt > 2 * (session.receivedAt - session.sentAt)
      : now() - this.#droppedAt > CONNECT_PATIENCE;
    if (stuck) socket.reset(new Error('A renewal went unanswered'));
  }

  /** Hands its operations back, to go another way. */
  retire(): void {
    this.connection.close();
    this.#dropped(undefined);
  }

  close(): void {
    this.connection.close();
    this.connection.session = undefined;
    this.#calls.drain();
  }

  /** A missing permission would otherwise show only under contention, as slow hand-offs for every client. */
  async #failForChannels(operation: Operation): Promise<void> {
    const { inbox } = this.connection;
    operation.unlink();
    // The permission may have been granted since.
    await inbox.open();
    this.#settings.setBack(operation, inbox.refusal ?? REROUTED);
  }

  #dropped(error: Error | undefined): void {
    const { connection } = this;
    const { session } = connection;
    connection.session = undefined;
    connection.failure = error;
    this.#droppedAt = now();
    this.#inFlight = 0;
    const unanswered = this.#calls.drain().flatMap((call) => call.operations);
    for (const operation of unanswered) operation.sender.doubted = true;
    for (const operation of [...connection.replicas.disconnected(), ...unanswered, ...this.#outbox.drain()]) {
      this.#settings.setBack(operation, error ?? REROUTED);
    }
    if (session) this.#settings.listener.unsure(session);
    if (error) this.#settings.dropped?.();
  }

  readonly #flushOnTick = (): void => {
    this.#flushScheduled = false;
    this.#flush();
  };

  #flush(): void {
    const { session, socket, replicas } = this.connection;
    if (!session || this.#outbox.size === 0) return;
    if (this.splits || replicas.required > 0) socket.corked(() => this.#write(session));
    else this.#write(session);
  }

  #write(session: Session): void {
    const { replicas } = this.connection;
    let mayGrant = false;
    while (this.#outbox.size > 0 && this.#inFlight < MOST_IN_FLIGHT) {
      const batch = takeBatch(this.#outbox);
      mayGrant ||= replicas.required > 0 && batch.some(({ ask }) => ask.replicated);
      if (this.splits) for (const part of splitBatch(batch)) this.#call(part, session);
      else this.#call(batch, session);
    }
    if (mayGrant) replicas.follow(this.#serial);
  }

  #call(operations: Operation[], session: Session): void {
    const { socket, card, caller } = this.connection;
    const call = new Call(++this.#serial, operations, session);
    if (this.#inFlight === 0) this.progressAt = call.sentAt;
    this.#inFlight += operations.length;
    this.#calls.push(call);
    const { layout } = this.#settings;
    const args = [layout.script.sha, ''];
    for (const operation of operations) {
      operation.sentAt = call.sentAt;
      args.push(operation.sender.key);
    }
    if (layout.ledgerOf) for (const { sender } of operations) args.push(layout.ledgerOf(sender.key));
    args[1] = String(args.length - 2);
    // A call that reaches Redis after its callers have given up takes nothing.
    const voidAfter = Math.ceil(session.serverTime + call.sentAt - session.receivedAt + this.#settings.commandTimeout);
    args.push(card, caller, String(call.serial), String(voidAfter));
    encodeBatch(operations, args);
    if (operations[0]?.detour) socket.ask('asking').catch(() => {});
    socket.send(
      'evalsha',
      args,
      (reply) => this.#answered(call, String(reply)),
      (error) => this.#refused(call, error),
    );
  }

  #answered(call: Call, text: string): void {
    const lines = text.split('\n');
    const [serial, seconds, micros] = (lines[0] as string).split(' ');
    if (call.list && Number(serial) !== call.serial) {
      this.connection.socket.reset(new Error('Replies came out of order'));
      return;
    }
    if (!this.#finish(call)) return;
    const { session, operations } = call;
    this.progressAt = now();
    if (seconds) session.readClock(seconds, micros, call.sentAt, this.progressAt);
    for (let index = 0; index < operations.length; index++) {
      this.#hand(operations[index] as Operation, parseReply(lines[index + 1] as string), call);
    }
    if (lines.length > operations.length + 1) this.connection.deliver(lines.slice(operations.length + 1), true);
  }

  #hand(operation: Operation, reply: Reply, { serial, sentAt, session }: Call): void {
    const { replicas } = this.connection;
    if (operation.withdrawn) return;
    if (reply.outcome === 'late') {
      this.#settings.setBack(operation, new Error('The call reached Redis too late'));
    } else if (reply.outcome === 'clash') {
      operation.sender.failed(clashError(operation.sender.name, reply));
    } else if (reply.outcome === 'error') {
      this.#turnedAway(operation, new Refusal(reply.detail));
    } else if (replicas.required > 0 && operation.ask.replicated && (tookEffect(reply) || operation.ask.once)) {
      const confirm = (): void => operation.sender.answered(reply, sentAt, session);
      replicas.hold({ operation, serial, since: sentAt, confirm });
    } else {
      operation.sender.answered(reply, sentAt, session);
    }
  }

  #refused(call: Call, error: Error): void {
    // A broken connection is dealt with once, when it has closed.
    if (!(error instanceof Refusal) || !this.#finish(call)) return;
    const { operations, session } = call;
    if (/^NOPERM.* key/.test(error.message) && operations.length > 1) {
      // One forbidden key fails the whole call.
      for (const operation of operations) if (!operation.withdrawn) this.#call([operation], session);
      return;
    }
    if (error.message.startsWith('NOSCRIPT')) this.connection.loadScript().catch(() => {});
    if (error.message.includes('CROSSSLOT')) this.splits = true;
    for (const operation of operations) this.#turnedAway(operation, refusalOfEach(error, operations.length));
  }

  #turnedAway(operation: Operation, refusal: Error): void {
    // A demoted primary closes no connection by itself.
    if (refusal.message.includes('READONLY')) this.connection.socket.reset(refusal);
    this.#settings.setBack(operation, refusal);
  }

  #finish(call: Call): boolean {
    if (!call.list) return false;
    call.unlink();
    const wasFull = this.#inFlight >= MOST_IN_FLIGHT;
    this.#inFlight -= call.operations.length;
    if (wasFull) setImmediate(this.#flushOnTick);
    return true;
  }
}
