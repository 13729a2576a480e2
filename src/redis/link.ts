import type { RedisOptions } from 'ioredis';
import { List, ListNode } from '../support/list.js';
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
  /** Why there is no session. */
  failure: Error | undefined;
  readonly #settings: LinkSettings;
  readonly #socket: Socket;
  readonly #inbox: Inbox;
  readonly #outbox = new List<Operation>();
  readonly #calls = new List<Call>();
  readonly #card: string;
  /** What the script is told of this client, when it is not subscribed and when it is. */
  readonly #callers: readonly string[];
  #session: Session | undefined;
  #serial = 0;
  #inFlight = 0;
  #flushScheduled = false;

  constructor(options: RedisOptions, settings: LinkSettings) {
    const { clientId, channelPrefix, listener } = settings;
    this.#settings = settings;
    this.#card = `${clientId} ${settings.identity}`;
    const { commandTimeout } = settings;
    this.#callers = [false, true].map((listening) => JSON.stringify({ commandTimeout, channelPrefix, listening }));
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
      // While Redis is busy with earlier calls, a whole turn of the event loop can be gathered at no cost.
      if (this.#inFlight === 0) process.nextTick(this.#flushOnTick);
      else setImmediate(this.#flushOnTick);
    }
  }

  close(): void {
    this.#session = undefined;
    this.#calls.drain();
    this.#socket.stop();
    this.#inbox.close();
  }

  async #prepare(): Promise<void> {
    const session = new Session();
    const sentAt = now();
    const [time] = await Promise.all([
      this.#socket.ask('time'),
      this.#socket.ask('script', 'load', SCRIPT),
      this.#inbox.open(),
    ]);
    const [seconds, micros] = time as [string, string];
    session.readClock(seconds, micros, sentAt, now());
    this.#session = session;
    this.failure = undefined;
    this.#flush();
  }

  #closed(error: Error): void {
    const session = this.#session;
    this.#session = undefined;
    this.failure = error;
    const unanswered = this.#calls.drain().flatMap((call) => call.operations);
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
    const call = new Call(++this.#serial, operations, session);
    if (this.#inFlight === 0) this.progressAt = call.sentAt;
    this.#inFlight += operations.length;
    this.#calls.push(call);
    const args: (string | number)[] = [SCRIPT_SHA, operations.length];
    for (const operation of operations) {
      operation.sentAt = call.sentAt;
      args.push(operation.sender.key);
    }
    // A call that reaches Redis after its callers have given up does nothing.
    const voidAfter = Math.ceil(session.serverTime + call.sentAt - session.receivedAt + this.#settings.commandTimeout);
    args.push(this.#card, this.#callers[Number(this.#inbox.listening)] as string, call.serial, voidAfter);
    encodeBatch(operations, args);
    this.#socket.send(
      'evalsha',
      args,
      (reply) => this.#answered(call, String(reply)),
      (error) => this.#refused(call, error),
    );
  }

  #answered(call: Call, text: string): void {
    const lines = text.split('\n');
    const [serial, seconds, micros] = (lines[0] as string).split(' ');
    if (Number(serial) !== call.serial) {
      this.#socket.reset(new Error('Replies came out of order'));
      return;
    }
    if (!this.#finish(call)) return;
    const { session, operations } = call;
    this.progressAt = now();
    if (seconds) session.readClock(seconds, micros, call.sentAt, this.progressAt);
    for (let index = 0; index < operations.length; index++) {
      const operation = operations[index] as Operation;
      if (operation.withdrawn) continue;
      const reply = parseReply(lines[index + 1] as string);
      if (reply.outcome === 'late') this.#settings.setBack(operation, new Error('The call reached Redis too late'));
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
    if (!call.list) return false;
    call.unlink();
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
