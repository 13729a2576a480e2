import type { RedisOptions } from 'ioredis';
import { ignore } from '../../support/promises.js';
import { now } from '../../support/time.js';
import { parseMessage } from './decode.js';
import { RedisSession, type StoreListener } from './delivery.js';
import { isPermanent, outageError, REROUTED, Refusal, refusalError } from './failures.js';
import type { Layout } from './layout.js';
import { Replicas } from './replicas.js';
import { type MonitorSettings, ServerMonitor } from './server-monitor.js';
import { FORGOTTEN, Socket } from './socket.js';
import { Subscriber } from './subscriber.js';

/** Whoever holds or waits sends something every second. After this long without, the server is left alone. */
const IDLE_AFTER = 7000;
/** What is known of the server is out of date after this long, as it is when the process has been frozen. */
const STALE_AFTER = 2500;

export interface ConnectionSettings extends MonitorSettings {
  readonly clientId: string;
  /** "<pid> <host> <label>" */
  readonly identity: string;
  readonly layout: Layout;
  readonly listener: StoreListener;
  /** False while the client has used spin locks only. */
  needsSubscriber(): boolean;
}

/** What a server is to the client's router. */
export interface Role {
  readonly options: RedisOptions;
  /** For a server not yet known to be a Cluster node: called with its reply to CLUSTER SLOTS, if it has one. */
  readSlots?(slots: unknown): void;
  /** For a Cluster node: a hash tag that puts `channel` on it. */
  tagFor?(channel: string): string | undefined;
}

export interface ConnectionUser {
  /** Commands that had to wait can be sent. */
  ready(): void;
  closed(error: Error): void;
  usedAt(): number;
}

/** The two sockets to one server, and what is known through them: its clock, its replicas, the subscription. */
export class Connection {
  session: RedisSession | undefined;
  /** Why there is no session. */
  failure: Error | undefined;
  /** False where SCRIPT LOAD is switched off. */
  canLoad = true;
  readonly server: ServerMonitor;
  readonly socket: Socket;
  readonly subscriber: Subscriber;
  readonly replicas: Replicas;
  readonly #settings: ConnectionSettings;
  readonly #role: Role;
  readonly #user: ConnectionUser;
  /** What each call tells the script of this client: while it does not listen, and while it does. */
  readonly callers: readonly string[];
  /** Counts the times that the socket has closed, or been closed. */
  #endings = 0;
  readonly #createdAt = now();
  #beatAt = 0;
  #isResting = false;

  constructor(role: Role, settings: ConnectionSettings, user: ConnectionUser) {
    const { clientId, channelPrefix, commandTimeout, listener } = settings;
    this.#settings = settings;
    this.#role = role;
    this.#user = user;
    this.callers = [false, true].map((listening) =>
      JSON.stringify({ commandTimeout, channelPrefix, listening, ...settings.layout.facts }),
    );
    this.socket = new Socket(role.options, commandTimeout, {
      prepare: () => this.#prepare().then(user.ready),
      closed: (error) => {
        this.#endings++;
        if (error === FORGOTTEN) this.subscriber.socket.reset(error);
        const isRoutine = error === REROUTED || error === FORGOTTEN || this.isIdle;
        // Once per outage, because a call without a time limit would otherwise wait without a word.
        if (!this.failure && !isPermanent(error) && !isRoutine)
          listener.error(outageError(undefined, 'No connection to Redis', error));
        user.closed(isRoutine ? REROUTED : error);
      },
      beat: () => this.#beat(),
      isIdle: () => this.isIdle,
    });
    this.server = new ServerMonitor(this.socket, role.options, role.tagFor !== undefined, settings, user.ready);
    this.replicas = new Replicas(this.socket, this.server.tracker, commandTimeout, listener.error);
    this.subscriber = new Subscriber(role.options, commandTimeout, channelPrefix + clientId, {
      tagFor: (channel) => role.tagFor?.(channel),
      // On Cluster, a classic message may come from any node.
      message: (text, sharded) => this.deliver(text.split('\n'), sharded || !role.tagFor),
      changed: () => this.session && listener.unsure(this.session),
      refused: (error) => listener.error(refusalError(undefined, error)),
      isIdle: () => this.isIdle,
    });
  }

  get isIdle(): boolean {
    return now() - Math.max(this.#user.usedAt(), this.replicas.heardAt, this.#createdAt) > IDLE_AFTER;
  }

  /** A pushed grant may be believed only if it comes from this server, and no replica has to confirm it. */
  deliver(lines: readonly string[], fromThisServer: boolean): void {
    for (const line of lines) {
      if (line.startsWith('relay ')) this.#relay(line);
      const session = fromThisServer && this.server.tracker.required === 0 ? this.session : undefined;
      const message = parseMessage(line, this.#settings.layout);
      if (message) this.#settings.listener.message(message, session);
    }
  }

  async subscribe(): Promise<void> {
    await this.subscriber.open();
    await this.subscriber.check(this.socket);
  }

  async loadScript(): Promise<void> {
    this.canLoad = (await this.socket.askIfAllowed('script', 'load', this.#settings.layout.script.text)) !== undefined;
  }

  /** Precedes each write. If it has to ask anything, the answers come ahead of the calls', and cost them no round trip. */
  catchUp(): void {
    if (this.#isResting) this.socket.wake();
    if (this.#isResting || now() - this.#beatAt > STALE_AFTER) this.#beat();
  }

  close(): void {
    this.#endings++;
    this.socket.stop();
    this.subscriber.close();
  }

  async #prepare(): Promise<void> {
    const { socket, subscriber } = this;
    const endings = this.#endings;
    const session = new RedisSession();
    const sentAt = now();
    const { readSlots } = this.#role;
    const readClock = (time: unknown): unknown =>
      time && session.readClock(...(time as [string, string]), sentAt, now());
    await Promise.all([
      // First, so that a replica of a Cluster is as good a start as any node.
      readSlots && socket.askIfAllowed('cluster', 'slots').then(readSlots),
      // Without it the first call comes too late, and its reply tells the time.
      socket.askIfAllowed('time').then(readClock),
      this.server.meet(),
      this.loadScript(),
      this.#settings.needsSubscriber() && this.subscribe(),
    ]);
    // Waiting for the subscriber can outlast the socket. Calls sent on a dead one would never be answered or sent again.
    if (this.#endings !== endings || socket.hasFailed) return;
    subscriber.alsoListenTo(this.server.tracker.announcement);
    this.session = session;
    this.failure = undefined;
    this.#isResting = false;
    this.#beatAt = sentAt;
  }

  /** Publishes a message that the script was not allowed to. */
  #relay(line: string): void {
    this.socket.ask('publish', ...JSON.parse(line.slice('relay '.length))).catch(ignore);
  }

  #beat(): void {
    const { socket, subscriber, server } = this;
    this.#beatAt = now();
    this.#isResting = this.isIdle;
    if (this.#isResting) {
      // Where the server's clock is unknown, an announcement has no date, and would hold newcomers up for ever.
      subscriber.alsoListenTo(undefined);
      return;
    }
    const announce = (): void => subscriber.alsoListenTo(server.tracker.announcement);
    Promise.all([server.follow().then(announce), subscriber.check(socket)]).catch((error: Error) => {
      // A server that is merely busy keeps its connection.
      if (!(error instanceof Refusal) && this.session) socket.reset(error);
    });
    this.replicas.confirmReleases();
  }
}
