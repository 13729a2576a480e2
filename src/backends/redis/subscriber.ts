import type { RedisOptions } from 'ioredis';
import { systemClock } from '../../core/clock.js';
import { ignore } from '../../support/promises.js';
import { isPermanent } from './failures.js';
import { Socket } from './socket.js';

/** How long a new connection holds its first commands back, so that they are made while subscribed. */
const SUBSCRIBE_PATIENCE = 250;
/** How often a subscription that the server has refused, or never shown, is made anew, in checks. */
const RETRY_UNSEEN = 10;

export interface SubscriberUser {
  /** On Cluster: a hash tag that puts `channel` on this node, if there is one. */
  tagFor(channel: string): string | undefined;
  message(text: string, sharded: boolean): void;
  /** The subscription has begun or ended, so messages may have been missed. */
  changed(): void;
  refused(error: Error): void;
  isIdle(): boolean;
}

/** Whoever keeps further channels on a subscriber's connection. */
export interface Guest {
  heard(channel: string): void;
  /** The connection is new or has closed, so its subscriptions are gone. */
  reset(): void;
}

/** A client's one subscription on a server, where grants and evictions arrive. */
export class Subscriber {
  /** Whether the server is known to see the subscription. Only then may its absence mean that the client is dead. */
  listening = false;
  /** What follows the channel's name in its sharded form; empty if there is none. */
  tag = '';
  /** Why the server will not have it. */
  refusal: Error | undefined;
  /** What the commands of each family of pub/sub in use start with. None while it is not subscribed. */
  families: readonly string[] = [];
  readonly socket: Socket;
  #guest: Guest | undefined;
  readonly #channel: string;
  #subscription: { unseen: number; extra?: string } | undefined;
  #isWanted = false;
  #checksSinceRefusal = 0;
  #opening: Promise<void> | undefined;
  #settle: (() => void) | undefined;

  constructor(
    options: RedisOptions,
    silenceLimit: number,
    channel: string,
    readonly user: SubscriberUser,
  ) {
    this.#channel = channel;
    this.socket = new Socket(options, silenceLimit, {
      prepare: () => this.#subscribe(),
      closed: (error) => this.#closed(error),
      beat: () => user.isIdle() || this.socket.ask('ping').catch(ignore),
      isIdle: () => user.isIdle(),
      message: (from, text, sharded) => {
        if (from.startsWith(channel)) user.message(text, sharded);
        else this.#guest?.heard(from);
      },
    });
  }

  /** Returns its one guest, whom `create` makes the first time. */
  admit<Kind extends Guest>(create: () => Kind): Kind {
    this.#guest ??= create();
    return this.#guest as Kind;
  }

  /** Resolves once subscribed, refused or slow: locks work without a subscriber, only less promptly. */
  async open(): Promise<void> {
    if (this.#subscription) return;
    this.#isWanted = true;
    this.socket.start();
    this.#opening ??= new Promise<void>((resolve) => {
      this.#settle = resolve;
      systemClock.setTimer(resolve, SUBSCRIBE_PATIENCE);
    }).then(() => {
      this.#opening = undefined;
    });
    await this.#opening;
  }

  /**
   * Asks the server behind `commands` whether it sees the subscription. It does not if the channel's slot has
   * moved, or if a failover has left the two connections on different servers.
   */
  async check(commands: Socket): Promise<void> {
    const subscription = this.#subscription;
    if (!subscription) {
      if (this.refusal ? ++this.#checksSinceRefusal % RETRY_UNSEEN === 0 : this.#isWanted) this.socket.start();
      return;
    }
    const reply = await commands.askIfAllowed('pubsub', this.tag ? 'shardnumsub' : 'numsub', this.#channel + this.tag);
    if (subscription !== this.#subscription || !Array.isArray(reply)) return;
    const wasListening = this.listening;
    this.listening = reply[1] > 0;
    if (this.listening && !wasListening) this.user.changed();
    if (!this.listening && (wasListening || ++subscription.unseen === RETRY_UNSEEN)) {
      this.socket.reset(new Error('The server does not see the subscription'));
    }
  }

  /** Keeps one more channel subscribed, or none. Nothing is published there: being subscribed is the message. */
  alsoListenTo(channel: string | undefined): void {
    const subscription = this.#subscription;
    if (!subscription || subscription.extra === channel) return;
    if (channel) this.socket.ask('subscribe', channel).catch(ignore);
    if (subscription.extra) this.socket.ask('unsubscribe', subscription.extra).catch(ignore);
    subscription.extra = channel;
  }

  close(): void {
    this.socket.stop();
  }

  async #subscribe(): Promise<void> {
    // On Cluster the classic channel is the way round for a script that cannot reach the sharded one.
    await this.socket.ask('subscribe', this.#channel);
    const tag = this.user.tagFor(this.#channel);
    this.tag = tag && (await this.socket.askIfAllowed('ssubscribe', this.#channel + tag)) ? tag : '';
    this.#subscription = { unseen: 0 };
    this.families = this.tag ? ['', 's'] : [''];
    this.#guest?.reset();
    this.refusal = undefined;
    this.#settle?.();
  }

  #closed(error: Error): void {
    const wasListening = this.listening;
    this.listening = false;
    this.#subscription = undefined;
    this.families = [];
    this.#guest?.reset();
    if (isPermanent(error)) {
      if (!this.refusal) this.user.refused(error);
      this.refusal = error;
    }
    this.#settle?.();
    if (wasListening) this.user.changed();
  }
}
