import type { RedisOptions } from 'ioredis';
import { now } from '../../support/time.js';
import { Census, type ReplicaSetting } from './census.js';
import { isPermanent, outageError, Refusal, refusalError } from './failures.js';
import { Inbox } from './inbox.js';
import type { Layout } from './layout.js';
import { Session, type StoreListener } from './operation.js';
import { parseMessage } from './protocol.js';
import { Replicas } from './replicas.js';
import { Socket } from './socket.js';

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
  needsInbox(): boolean;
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
  session: Session | undefined;
  /** Why there is no session. */
  failure: Error | undefined;
  readonly socket: Socket;
  readonly inbox: Inbox;
  readonly replicas: Replicas;
  readonly #settings: ConnectionSettings;
  readonly #role: Role;
  readonly #census: Census;
  readonly #callers: readonly string[];
  /** Counts the times that the socket has closed, or been closed. */
  #endings = 0;

  constructor(role: Role, settings: ConnectionSettings, opened: () => void, closed: (error: Error) => void) {
    const { clientId, channelPrefix, commandTimeout, listener } = settings;
    this.#settings = settings;
    this.#role = role;
    this.#callers = [false, true].map((listening) =>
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
    this.#census = new Census(this.socket, settings.replicas, channelPrefix);
    this.replicas = new Replicas(this.socket, this.#census, commandTimeout);
    this.inbox = new Inbox(role.options, commandTimeout, channelPrefix + clientId, {
      tagFor: (channel) => role.tagFor?.(channel),
      // On Cluster, a classic message may come from any node.
      letter: (text, sharded) => this.deliver(text.split('\n'), sharded || !role.tagFor),
      changed: () => this.session && listener.unsure(this.session),
      refused: (error) => listener.error(refusalError(undefined, error)),
    });
  }

  /** How the script knows this client. call.lua describes both. */
  get card(): string {
    return `${this.#settings.clientId}${this.inbox.tag} ${this.#settings.identity}`;
  }

  get caller(): string {
    return this.#callers[Number(this.inbox.listening)] as string;
  }

  /** A pushed grant may be believed only if it comes from this server, and no replica has to confirm it. */
  deliver(lines: readonly string[], fromThisServer: boolean): void {
    for (const line of lines) {
      const session = fromThisServer && this.replicas.required === 0 ? this.session : undefined;
      this.#settings.listener.message(parseMessage(line), session);
    }
  }

  async openInbox(): Promise<void> {
    await this.inbox.open();
    await this.inbox.check(this.socket);
  }

  loadScript(): Promise<unknown> {
    return this.socket.ask('script', 'load', this.#settings.layout.script.text);
  }

  close(): void {
    this.#endings++;
    this.socket.stop();
    this.inbox.close();
  }

  async #prepare(): Promise<void> {
    const { socket, inbox } = this;
    const endings = this.#endings;
    const session = new Session();
    const sentAt = now();
    const readClock = (time: unknown): void => session.readClock(...(time as [string, string]), sentAt, now());
    const { readSlots } = this.#role;
    await Promise.all([
      // First, so that a replica of a Cluster is as good a start as any node.
      readSlots && socket.askIfAllowed('cluster', 'slots').then(readSlots),
      socket.ask('time').then(readClock),
      this.loadScript(),
      this.#census.take(true),
      this.#settings.needsInbox() && this.openInbox(),
    ]);
    // Waiting for the inbox can outlast the socket. Calls sent on a dead one would never be answered or sent again.
    if (this.#endings !== endings) return;
    inbox.alsoListenTo(this.#census.testimony);
    this.session = session;
    this.failure = undefined;
  }

  #beat(): void {
    Promise.all([
      this.#census.take(false).then(() => this.inbox.alsoListenTo(this.#census.testimony)),
      this.inbox.check(this.socket),
    ]).catch((error: Error) => {
      // A server that is merely busy keeps its connection.
      if (!(error instanceof Refusal) && this.session) this.socket.reset(error);
    });
  }
}
