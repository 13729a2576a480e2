import { setImmediate } from 'node:timers';
import { nextTick } from '../../core/clock.js';
import { List } from '../../support/list.js';
import { ignore } from '../../support/promises.js';
import { now } from '../../support/time.js';
import { BATCH_SIZE, encodeBatch, splitBatch, takeBatch } from './batch.js';
import { Connection, type ConnectionSettings, type Role } from './connection.js';
import { GRANTED, type Line, OK, parseLine, tookEffect } from './decode.js';
import type { RedisDelivery, RedisSession } from './delivery.js';
import { clashError, evictionError, outageError, REROUTED, Refusal, refusalOfEach, spansSlots } from './failures.js';

/** Enough to keep up when each turn of the event loop is slow, and few enough that their replies do not hold it for long. */
const MOST_IN_FLIGHT = 16_384;
/** A connection that is being made gets this long before an urgent command starts another. */
const CONNECT_PATIENCE = 500;

export interface BatcherSettings extends ConnectionSettings {
  /** Decides what becomes of a command that was not answered. */
  setBack(delivery: RedisDelivery, error: Error): void;
  dropped?(): void;
}

interface ScriptCall {
  readonly serial: number;
  readonly deliveries: readonly RedisDelivery[];
  readonly session: RedisSession;
  readonly sentAt: number;
}

/** The way to one server: sends each tick's commands as one script call and hands out the replies. */
export class Batcher {
  /** When Redis last answered a call, or was given one after a pause. */
  progressAt = 0;
  readonly connection: Connection;
  readonly #settings: BatcherSettings;
  readonly #outbox = new List<RedisDelivery>();
  /** All but renewals wait, in order, until the holders whom a new server has forgotten have been told. */
  readonly #heldBack = new List<RedisDelivery>();
  /** Whether one call may not span slots: on Cluster, and behind a proxy that has said so. */
  #keepsToSlots: boolean;
  /** In the order in which they left. */
  #calls: ScriptCall[] = [];
  #serial = 0;
  #inFlight = 0;
  #flushScheduled = false;
  #droppedAt = 0;

  constructor(role: Role, settings: BatcherSettings) {
    this.#settings = settings;
    this.#keepsToSlots = role.tagFor !== undefined;
    this.connection = new Connection(role, settings, {
      ready: () => {
        for (const delivery of [...this.#heldBack.drain(), ...this.#outbox.drain()]) this.send(delivery);
      },
      closed: (error) => this.#dropped(error),
      usedAt: () => (this.idle ? this.progressAt : now()),
    });
  }

  get idle(): boolean {
    return this.#inFlight === 0 && this.#outbox.size === 0 && this.#heldBack.size === 0;
  }

  send(delivery: RedisDelivery): void {
    const { session, failure, socket, subscriber } = this.connection;
    if (delivery.command.once && delivery.sent && now() - delivery.createdAt > this.#settings.commandTimeout) {
      const problem = 'Redis did not say whether it has done it';
      delivery.sender.failed(outageError(delivery.sender.spec.name, problem, delivery.setback ?? REROUTED));
      return;
    }
    this.#outbox.push(delivery);
    if (!session) {
      delivery.setback ??= failure;
      socket.start();
    } else if (this.connection.server.holdingBack && delivery.command.verb !== 'renew') {
      this.#heldBack.push(delivery);
    } else if (subscriber.refusal && delivery.command.listens && /channel/.test(subscriber.refusal.message)) {
      this.#failForChannels(delivery);
    } else if (this.#outbox.size >= BATCH_SIZE && !delivery.group) {
      this.#flush();
    } else if (!this.#flushScheduled) {
      this.#flushScheduled = true;
      // While Redis is busy with earlier calls, a whole turn of the event loop can be gathered at no cost.
      if (this.#inFlight === 0) nextTick(this.#flush, true);
      else setImmediate(this.#flush, true);
    }
  }

  /** Reconnects early if nothing has come of this connection `since`: a lease would end before the normal timeout. */
  hurry(since: number): void {
    const { session, socket, replicas } = this.connection;
    const heardAt = Math.max(this.progressAt, replicas.heardAt);
    // A connection that was slow before is given its usual time.
    const stuck = session
      ? heardAt < since && now() - heardAt > 2 * (session.receivedAt - session.sentAt)
      : now() - this.#droppedAt > CONNECT_PATIENCE;
    if (stuck) socket.reset(new Error('A renewal went unanswered'));
  }

  /** Hands its commands back, to go another way. */
  retire(): void {
    this.connection.close();
    this.#dropped(undefined);
  }

  close(): void {
    this.connection.close();
    this.connection.session = undefined;
    this.#calls = [];
  }

  /** A missing permission would otherwise show only under contention, as slow hand-offs for every client. */
  async #failForChannels(delivery: RedisDelivery): Promise<void> {
    const { subscriber } = this.connection;
    delivery.unlink();
    // The permission may have been granted since.
    await subscriber.open();
    this.#settings.setBack(delivery, subscriber.refusal ?? REROUTED);
  }

  #dropped(error: Error | undefined): void {
    const { connection } = this;
    const { session } = connection;
    connection.session = undefined;
    connection.failure = error === REROUTED ? undefined : error;
    this.#droppedAt = now();
    this.#inFlight = 0;
    const unanswered = this.#calls.splice(0).flatMap((call) => call.deliveries);
    for (const delivery of unanswered) delivery.sender.doubt();
    for (const delivery of [
      ...connection.replicas.disconnected(),
      ...unanswered,
      ...this.#heldBack.drain(),
      ...this.#outbox.drain(),
    ]) {
      this.#settings.setBack(delivery, error ?? REROUTED);
    }
    if (session) this.#settings.listener.unsure(session);
    if (connection.failure) this.#settings.dropped?.();
  }

  readonly #flush = (isScheduled = false): void => {
    const { session, socket, replicas, server } = this.connection;
    const { required } = server.tracker;
    if (isScheduled) this.#flushScheduled = false;
    if (!session || this.#outbox.size === 0) return;
    const splitBy = this.#keepsToSlots ? 'slot' : server.isOneServer ? undefined : 'key';
    const uncork = splitBy || required > 0 ? socket.cork() : undefined;
    this.connection.catchUp();
    let mayGrant = false;
    while (this.#outbox.size > 0 && this.#inFlight < MOST_IN_FLIGHT) {
      const batch = takeBatch(this.#outbox);
      mayGrant ||= required > 0 && batch.some(({ command }) => command.replicated);
      if (splitBy) for (const part of splitBatch(batch, splitBy)) this.#call(part, session);
      else this.#call(batch, session);
    }
    if (mayGrant) replicas.follow(this.#serial);
    uncork?.();
  };

  #call(deliveries: RedisDelivery[], session: RedisSession): void {
    const { socket, subscriber, callers } = this.connection;
    const call = { serial: ++this.#serial, deliveries, session, sentAt: now() };
    if (this.#inFlight === 0) this.progressAt = call.sentAt;
    this.#inFlight += deliveries.length;
    this.#calls.push(call);
    const { layout, clientId, identity } = this.#settings;
    const args = [layout.script.sha, ''];
    for (const delivery of deliveries) {
      delivery.sent = true;
      args.push(delivery.key);
    }
    if (layout.secondKeyOf) for (const { key } of deliveries) args.push(layout.secondKeyOf(key));
    args[1] = String(args.length - 2);
    // A call that reaches Redis after its callers have given up takes nothing.
    const voidAfter = Math.ceil(session.serverTime + call.sentAt - session.receivedAt + this.#settings.commandTimeout);
    args.push(`${clientId}${subscriber.tag} ${identity}`, callers[Number(subscriber.listening)] as string);
    args.push(String(call.serial), String(voidAfter));
    encodeBatch(deliveries, args);
    if (deliveries[0]?.detour) socket.ask('asking').catch(ignore);
    const carriesScript = !this.connection.canLoad && deliveries[0]?.setback?.message.startsWith('NOSCRIPT');
    if (carriesScript) args[0] = layout.script.text;
    socket.send(carriesScript ? 'eval' : 'evalsha', args, this.#answered, this.#refused, call);
  }

  readonly #answered = (text: unknown, call: ScriptCall): void => {
    const lines = String(text).split('\n');
    const [serial, seconds, micros] = (lines[0] as string).split(' ');
    if (Number(serial) !== call.serial && this.#calls.includes(call)) {
      this.connection.socket.reset(new Error('Replies came out of order'));
      return;
    }
    if (!this.#finish(call)) return;
    const { session, deliveries } = call;
    this.progressAt = now();
    if (seconds) session.readClock(seconds, micros, call.sentAt, this.progressAt);
    for (let index = 0; index < deliveries.length; index++) {
      const line = lines[index + 1] as string;
      this.#hand(
        deliveries[index] as RedisDelivery,
        line === 'ok' ? OK : line === 'granted' ? GRANTED : parseLine(line),
        call,
      );
    }
    if (lines.length > deliveries.length + 1) this.connection.deliver(lines.slice(deliveries.length + 1), true);
  };

  #hand(delivery: RedisDelivery, reply: Line, { serial, sentAt, session }: ScriptCall): void {
    const { replicas } = this.connection;
    if (delivery.withdrawn) return;
    if (reply.outcome === 'late') {
      this.#settings.setBack(delivery, new Error('The call reached Redis too late'));
    } else if (reply.outcome === 'clash') {
      delivery.sender.failed(clashError(delivery.sender.spec.name, reply));
    } else if (reply.outcome === 'error') {
      this.#turnedAway(delivery, new Refusal(reply.detail));
    } else if (this.connection.server.mayEvict && (reply.outcome === 'granted' || reply.outcome === 'queued')) {
      delivery.sender.failed(evictionError(delivery.sender.spec.name));
    } else if (
      replicas.tracker.required > 0 &&
      delivery.command.replicated &&
      (tookEffect(reply) || delivery.command.once)
    ) {
      const confirm = (): void => delivery.answer(reply, sentAt, session);
      replicas.hold({ delivery, serial, confirm });
    } else {
      if (replicas.tracker.required > 0 && delivery.mayRepeatRelease) replicas.noteRelease(delivery, serial);
      delivery.answer(reply, sentAt, session);
    }
  }

  readonly #refused = (error: Error, call: ScriptCall): void => {
    // A broken connection is dealt with once, when it has closed.
    if (!(error instanceof Refusal) || !this.#finish(call)) return;
    const { deliveries, session } = call;
    this.progressAt = now();
    if (/^NOPERM.* key/.test(error.message) && deliveries.length > 1) {
      // One forbidden key fails the whole call.
      for (const delivery of deliveries) if (!delivery.withdrawn) this.#call([delivery], session);
      return;
    }
    if (error.message.startsWith('NOSCRIPT') && this.connection.canLoad) this.connection.loadScript().catch(ignore);
    this.#keepsToSlots ||= spansSlots(error);
    for (const delivery of deliveries) this.#turnedAway(delivery, refusalOfEach(error, deliveries.length));
  };

  #turnedAway(delivery: RedisDelivery, refusal: Error): void {
    // A demoted primary closes no connection by itself.
    if (refusal.message.includes('READONLY')) this.connection.socket.reset(refusal);
    this.#settings.setBack(delivery, refusal);
  }

  #finish(call: ScriptCall): boolean {
    const index = this.#calls.indexOf(call);
    if (index < 0) return false;
    this.#calls.splice(index, 1);
    const wasFull = this.#inFlight >= MOST_IN_FLIGHT;
    this.#inFlight -= call.deliveries.length;
    if (wasFull) setImmediate(this.#flush, true);
    return true;
  }
}
