import type { RedisOptions } from 'ioredis';
import { now } from '../../support/time.js';
import { parseMessage } from './decode.js';
import { RedisSession, type StoreListener } from './delivery.js';
import { isPermanent, outageError, Refusal, refusalError } from './failures.js';
import type { Layout } from './layout.js';
import { type ReplicaSetting, ReplicaTracker } from './replica-tracker.js';
import { Replicas } from './replicas.js';
import { Socket } from './socket.js';
import { Subscriber } from './subscriber.js';

export interface ConnectionSettings {
  readonly clientId: string;
  /** "<pid> <host> <label>" */
  readonly identity: string;
  readonly channelPrefix: string;
  readonly layout: Layout;
  readonly commandTimeout: number;
  readonly replicas: ReplicaSetting;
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

/** The two sockets to one server, and what is known through them: its clock, its replicas, the subscription. */
export class Connection {
  session: RedisSession | undefined;
  /** Why there is no session. */
  failure: Error | undefined;
  readonly socket: Socket;
  readonly subscriber: Subscriber;
  readonly replicas: Replicas;
  readonly #settings: ConnectionSettings;
  readonly #role: Role;
  readonly #tracker: ReplicaTracker;
  /** What each call tells the script of this client: while it does not listen, and while it does. */
  readonly callers: readonly string[];
  /** Counts the times that the socket has closed, or been closed. */
  #endings = 0;

  constructor(role: Role, settings: ConnectionSettings, opened: () => void, closed: (error: Error) => void) {
    const { clientId, channelPrefix, commandTimeout, listener } = settings;
    this.#settings = settings;
    this.#role = role;
    this.callers = [false, true].map((listening) =>
      JSON.stringify({ commandTimeout, channelPrefix, listening, ...settings.layout.facts }),
    );
    this.socket = new Socket(role.options, commandTimeout, {
      prepare: () => this.#prepare().then(opened),
      closed: (error) => {
        this.#endings++;
        // Once per outage, because a call without a time limit would otherwise wait without a word.
        if (!this.failure && !isPermanent(error))
          listener.error(outageError(undefined, 'No connection to Redis', error));
        closed(error);
      },
      beat: () => this.#beat(),
    });
    this.#tracker = new ReplicaTracker(this.socket, settings.replicas, channelPrefix);
    this.replicas = new Replicas(this.socket, this.#tracker, commandTimeout);
    this.subscriber = new Subscriber(role.options, commandTimeout, channelPrefix + clientId, {
      tagFor: (channel) => role.tagFor?.(channel),
      // On Cluster, a classic message may come from any node.
      message: (text, sharded) => this.deliver(text.split('\n'), sharded || !role.tagFor),
      changed: () => this.session && listener.unsure(this.session),
      refused: (error) => listener.error(refusalError(undefined, error)),
    });
  }

  /** A pushed grant may be believed only if it comes from this server, and no replica has to confirm it. */
  deliver(lines: readonly string[], fromThisServer: boolean): void {
    for (const line of lines) {
      const session = fromThisServer && this.#tracker.required === 0 ? this.session : undefined;
      const message = parseMessage(line, this.#settings.layout);
      if (message) this.#settings.listener.message(message, session);
    }
  }

  async subscribe(): Promise<void> {
    await this.subscriber.open();
    await this.subscriber.check(this.socket);
  }

  loadScript(): Promise<unknown> {
    return this.socket.ask('script', 'load', this.#settings.layout.script.text);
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
    const readClock = (time: unknown): void => session.readClock(...(time as [string, string]), sentAt, now());
    const { readSlots } = this.#role;
    await Promise.all([
      // First, so that a replica of a Cluster is as good a start as any node.
      readSlots && socket.askIfAllowed('cluster', 'slots').then(readSlots),
      socket.ask('time').then(readClock),
      this.loadScript(),
      this.#tracker.count(true),
      this.#settings.needsSubscriber() && this.subscribe(),
    ]);
    // Waiting for the subscriber can outlast the socket. Calls sent on a dead one would never be answered or sent again.
    if (this.#endings !== endings) return;
    subscriber.alsoListenTo(this.#tracker.announcement);
    this.session = session;
    this.failure = undefined;
  }

  #beat(): void {
    Promise.all([
      this.#tracker.count(false).then(() => this.subscriber.alsoListenTo(this.#tracker.announcement)),
      this.subscriber.check(this.socket),
    ]).catch((error: Error) => {
      // A server that is merely busy keeps its connection.
      if (!(error instanceof Refusal) && this.session) this.socket.reset(error);
    });
  }
}
