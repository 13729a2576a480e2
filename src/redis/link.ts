import type { RedisOptions } from 'ioredis';
import { List } from '../support/list.js';
import { now } from '../support/time.js';
import { BATCH_SIZE, encodeBatch, takeBatch } from './batch.js';
import { Refusal, refusalError } from './failures.js';
import { Inbox } from './inbox.js';
import { type Operation, Session, type StoreListener } from './operation.js';
import { parseMessage, parseReply } from './protocol.js';
import { SCRIPT, SCRIPT_SHA } from './script.js';
import { Socket } from './socket.js';

/** Enough to keep Redis busy, and few enough that their replies never hold the event loop for long. */
const MOST_IN_FLIGHT = 2048;

export interface LinkSettings {
  readonly clientId: string;
  /** "<pid> <host> <label>" */
  readonly identity: string;
  readonly channelPrefix: string;
  readonly commandTimeout: number;
  readonly listener: StoreListener;
  /** Decides what becomes of an operation that was not answered. */
  setBack(operation: Operation, error: Error): void;
}

interface Call {
  readonly serial: number;
  readonly operations: readonly Operation[];
  readonly session: Session;
  readonly sentAt: number;
}

/** The way to one server: sends each tick's operations as one script call and hands out the replies. */
export class Link {
  /** When Redis last answered a call, or was given one after a pause. */
  progressAt = 0;
  /** Why there is no session. */
  failure: Error | undefined;
  readonly #settings: LinkSettings;
  readonly #socket: Socket;
  readonly #inbox: Inbox;
  readonly #outbox = new List<Operation>();
  readonly #calls = new Set<Call>();
  readonly #card: string;
  readonly #header: string;
  #session: Session | undefined;
  #serial = 0;
  #inFlight = 0;
  #flushScheduled = false;

  constructor(options: RedisOptions, settings: LinkSettings) {
    const { clientId, channelPrefix, listener } = settings;
    this.#settings = settings;
    this.#card = `${clientId} ${settings.identity}`;
    this.#header = `${settings.commandTimeout},${JSON.stringify(channelPrefix)}`;
    this.#socket = new Socket(options, { prepare: () => this.#prepare(), closed: (error) => this.#closed(error) });
    this.#inbox = new Inbox(options, channelPrefix + clientId, {
      letter: (text) => this.#deliver(text.split('\n'), 0),
      subscribed: () => this.#session && listener.unsure(this.#session),
      refused: (error) => listener.error(refusalError(undefined, error)),
    });
  }

  send(operation: Operation): void {
    this.#outbox.push(operation);
    if (!this.#session) {
      operation.setback ??= this.failure;
      this.#socket.start();
    } else if (this.#outbox.size >= BATCH_SIZE && !operation.group) {
      this.#flush();
    } else if (!this.#flushScheduled) {
      this.#flushScheduled = true;
      setImmediate(this.#flushOnTick);
    }
  }

  close(): void {
    this.#session = undefined;
    this.#calls.clear();
    this.#socket.stop();
    this.#inbox.close();
  }

  async #prepare(): Promise<void> {
    const session = new Session();
    session.sentAt = now();
    const [time] = await Promise.all([
      this.#socket.ask('time'),
      this.#socket.ask('script', 'load', SCRIPT),
      this.#inbox.open(),
    ]);
    const [seconds, micros] = time as [string, string];
    session.serverTime = Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
    session.receivedAt = now();
    this.#session = session;
    this.failure = undefined;
    this.#flush();
  }

  #closed(error: Error): void {
    const session = this.#session;
    this.#session = undefined;
    this.failure = error;
    const unanswered = [...this.#calls].flatMap((call) => call.operations);
    this.#calls.clear();
    this.#inFlight = 0;
    for (const operation of unanswered) operation.sender.doubted = true;
    for (const operation of [...unanswered, ...this.#outbox.drain()]) this.#settings.setBack(operation, error);
    if (!session) return;
    session.open = false;
    this.#settings.listener.unsure(session);
  }

  readonly #flushOnTick = (): void => {
    this.#flushScheduled = false;
    this.#flush();
  };

  #flush(): void {
    while (this.#session && this.#outbox.size > 0 && this.#inFlight < MOST_IN_FLIGHT) {
      this.#call(takeBatch(this.#outbox), this.#session);
    }
  }

  #call(operations: Operation[], session: Session): void {
    const call: Call = { serial: ++this.#serial, operations, session, sentAt: now() };
    if (this.#inFlight === 0) this.progressAt = call.sentAt;
    this.#inFlight += operations.length;
    this.#calls.add(call);
    const args: (string | number)[] = [SCRIPT_SHA, operations.length];
    for (const operation of operations) {
      operation.sentAt = call.sentAt;
      args.push(operation.sender.key);
    }
    // A call that reaches Redis after its callers have given up does nothing.
    const voidAfter = Math.ceil(session.serverTime + call.sentAt - session.receivedAt + this.#settings.commandTimeout);
    args.push(
      this.#card,
      `[${call.serial},${voidAfter},${this.#header},${this.#inbox.listening}${encodeBatch(operations)}]`,
    );
    this.#socket.send(
      'evalsha',
      args,
      (reply) => this.#answered(call, String(reply)),
      (error) => this.#refused(call, error),
    );
  }

  #answered(call: Call, text: string): void {
    const lines = text.split('\n');
    const heading = lines[0] as string;
    const space = heading.indexOf(' ');
    if (Number(heading.slice(0, space)) !== call.serial) {
      this.#socket.reset(new Error('Replies came out of order'));
      return;
    }
    if (!this.#finish(call)) return;
    const { session, operations } = call;
    session.serverTime = Number(heading.slice(space + 1));
    session.sentAt = call.sentAt;
    session.receivedAt = this.progressAt = now();
    for (let index = 0; index < operations.length; index++) {
      const operation = operations[index] as Operation;
      if (operation.withdrawn) continue;
      const line = lines[index + 1];
      const reply = line === undefined ? undefined : parseReply(line);
      if (!reply) this.#settings.setBack(operation, new Error('The call reached Redis too late'));
      else if (reply.outcome === 'error') this.#settings.setBack(operation, new Refusal(reply.detail));
      else operation.sender.answered(reply, call.sentAt, session);
    }
    this.#deliver(lines, operations.length + 1);
  }

  #refused(call: Call, error: Error): void {
    // A broken connection is dealt with once, when it has closed.
    if (!(error instanceof Refusal) || !this.#finish(call)) return;
    if (error.message.startsWith('NOSCRIPT')) this.#socket.ask('script', 'load', SCRIPT).catch(() => {});
    for (const operation of call.operations) this.#settings.setBack(operation, error);
  }

  #finish(call: Call): boolean {
    if (!this.#calls.delete(call)) return false;
    const wasFull = this.#inFlight >= MOST_IN_FLIGHT;
    this.#inFlight -= call.operations.length;
    if (wasFull) setImmediate(this.#flushOnTick);
    return true;
  }

  #deliver(lines: readonly string[], from: number): void {
    for (let index = from; index < lines.length; index++) {
      this.#settings.listener.message(parseMessage(lines[index] as string), this.#session);
    }
  }
}
