import { ClientClosedError, KeyClashError } from '../errors.js';
import { ignore, NativePromise } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import type { Backend, Command, Delivery, LockSpec, Message, Release, Reply, Sender, Session } from './backend.js';
import { type Checkable, LossDetector } from './loss-detector.js';
import type { Alarm, Scheduler } from './scheduler.js';

/** Takes back one request. A named owner keeps what it holds through its others. */
export const WITHDRAW: Release = { verb: 'release', forAll: false };
const UNHEARD: Handler = { answered: ignore, failed: ignore };
/** The pauses after a refused release double from the first to the longest. */
const FIRST_PAUSE = 100;
const LONGEST_PAUSE = 5000;

/** The errors of commands that ran out of time, as opposed to those that the backend refused. */
export const timeouts = new WeakSet<Error>();

/** Whoever is in charge of an exchange: first a `Request`, and then a `Grant`. */
export interface Handler extends Partial<Checkable> {
  answered(reply: Reply, sentAt: number): void;
  failed(error: Error): void;
  told?(message: Message, session: Session | undefined): void;
  /** Asks the backend how things stand. */
  verify?(): void;
}

/** A backend with the exchanges that are open on it. They keep this state, and the rest of the core only reads it. */
export class Channel {
  /** An id ends in its slot, so finding its exchange needs no hash table. */
  slots: (Exchange | undefined)[] = [];
  free: number[] = [];
  opened = 0;
  /** How many of them closing has to wait for. */
  awaited = 0;
  whenIdle: (() => void) | undefined = undefined;
  stopped = false;
  readonly losses: LossDetector;

  constructor(
    readonly backend: Backend,
    readonly scheduler: Scheduler,
    readonly watchdogTimeout: number,
    readonly commandTimeout: number,
    /** For a failure that has no caller to reject. */
    readonly reportError: (error: Error) => void,
  ) {
    this.losses = new LossDetector(scheduler, (session) =>
      this.slots.flatMap((each) =>
        each?.session === session && each.handler.check ? (each.handler as Checkable) : [],
      ),
    );
  }

  /** Sends one command, about the request `id` if one is given. */
  call(spec: LockSpec, command: Command, id?: string): Promise<Reply> {
    return new NativePromise((answered, failed) => {
      new Exchange(this, spec, UNHEARD, id).finish(command, { answered, failed }, this.scheduler.now(), 0);
    });
  }

  /** Oldest first, so that requests which are sent again keep their order. */
  protected exchanges(): Exchange[] {
    return this.slots.filter((exchange) => exchange !== undefined).sort((a, b) => a.serial - b.serial);
  }

  protected find(id: string): Exchange | undefined {
    const exchange = this.slots[Number(id.slice(id.lastIndexOf('.') + 1))];
    return exchange?.id === id ? exchange : undefined;
  }
}

/** The commands and replies under one id. One command is under way at a time. */
export class Exchange implements Sender, Alarm {
  position = -1;
  readonly id: string;
  readonly serial: number;
  doubted = false;
  /** The connection of its latest reply. */
  session: Session | undefined = undefined;
  /** The command under way. */
  delivery: Delivery | undefined = undefined;
  /** Once its last command is under way: until when that is tried, even if nobody waits for it any more. */
  finishBy: number | undefined = undefined;
  /** Whether a command that is no longer under way may have reached the backend. */
  private known = false;
  private awaited = true;
  private stalledBefore = 0;
  private lastCommand: Command | undefined = undefined;
  private pause = FIRST_PAUSE;
  private readonly slot: number;

  /** With `id`, it is about a request that exists already, and gets no messages. */
  constructor(
    private readonly channel: Channel,
    readonly spec: LockSpec,
    public handler: Handler,
    id?: string,
  ) {
    this.slot = channel.free.pop() ?? channel.slots.length;
    this.serial = ++channel.opened;
    this.id = id ?? `${channel.backend.clientId}:${this.serial}.${this.slot}`;
    channel.slots[this.slot] = this;
    channel.awaited++;
  }

  /** Replaces the command under way, which is then never sent again. */
  send(command: Command): void {
    if (this.delivery) this.withdraw();
    this.stalledBefore = this.channel.scheduler.stalledFor;
    this.delivery = this.channel.backend.send(this, command);
  }

  /** The command under way fails once the backend has been silent about it for `commandTimeout`. */
  startTimeout(): void {
    this.ring(0);
  }

  /** Sends its last command, which `handler` waits for as long as `startTimeout` says. */
  finish(command: Command, handler: Handler, time: number, persistUntil: number): void {
    const { channel } = this;
    this.handler = handler;
    this.finishBy = persistUntil;
    this.lastCommand = command;
    if (channel.stopped) {
      this.failed(new ClientClosedError(this.spec.name));
      return;
    }
    if (!this.awaited) channel.awaited++;
    this.awaited = true;
    this.send(command);
    channel.scheduler.set(this, time + channel.commandTimeout);
  }

  /** Removes from the backend whatever it may have there, trying for as long as that could matter. */
  discard(lease: number): void {
    if (this.finishBy !== undefined) return;
    const time = this.channel.scheduler.now();
    this.withdraw();
    if (this.known) this.finish(WITHDRAW, UNHEARD, time, time + lease + this.channel.watchdogTimeout);
    else this.close();
  }

  withdraw(): void {
    this.known ||= this.delivery?.sent ?? false;
    this.delivery?.withdraw();
    this.delivery = undefined;
    this.channel.scheduler.clear(this);
  }

  /** Closing the client need not wait for it. */
  leaveInBackground(): void {
    if (this.awaited && --this.channel.awaited === 0) this.channel.whenIdle?.();
    this.awaited = false;
  }

  /** It gets no more replies or messages, but can still be discarded. */
  close(): void {
    const { channel } = this;
    if (this.delivery) this.withdraw();
    this.leaveInBackground();
    if (channel.slots[this.slot] !== this) return;
    channel.slots[this.slot] = undefined;
    if (channel.free.push(this.slot) === channel.slots.length && channel.slots.length > 1024) {
      channel.slots = [];
      channel.free = [];
    }
  }

  ring(time: number): void {
    const { delivery, channel, finishBy = 0 } = this;
    const { scheduler } = channel;
    if (!delivery) {
      if (!this.lastCommand) return;
      this.send(this.lastCommand);
      scheduler.set(this, finishBy);
      return;
    }
    const overdueAt = delivery.silentSince() + channel.commandTimeout + scheduler.stalledFor - this.stalledBefore;
    if (this.awaited && time < overdueAt) {
      scheduler.set(this, overdueAt);
      return;
    }
    const error = delivery.explainSilence();
    timeouts.add(error);
    if (time < finishBy) this.goOnUnheard(error, finishBy);
    else this.failed(error);
  }

  doubt(): void {
    this.doubted = true;
  }

  answered(reply: Reply, sentAt: number, session: Session): void {
    this.delivery = undefined;
    this.known = true;
    this.session = session;
    this.channel.scheduler.clear(this);
    if (this.finishBy !== undefined) this.close();
    this.handler.answered(reply, sentAt);
  }

  failed(error: Error): void {
    const { channel, finishBy } = this;
    // A request that was refused from the start has left nothing that is worth more than one withdrawal.
    if (finishBy === undefined && !this.known && !this.doubted) this.pause = NEVER;
    this.withdraw();
    const retryAt = channel.scheduler.now() + this.pause;
    if (finishBy !== undefined && retryAt < finishBy && !channel.stopped && !(error instanceof KeyClashError)) {
      // A password or permission may be restored before the lease ends.
      this.pause = Math.min(2 * this.pause, LONGEST_PAUSE);
      this.goOnUnheard(error, retryAt);
      return;
    }
    if (finishBy !== undefined) this.close();
    this.handler.failed(error);
  }

  /** Tells the handler that its last command has failed, and keeps at it in the background. */
  private goOnUnheard(error: Error, ringAt: number): void {
    this.handler.failed(error);
    this.handler = UNHEARD;
    this.leaveInBackground();
    this.channel.scheduler.set(this, ringAt);
  }
}
