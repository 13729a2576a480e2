import type { RedisOptions } from 'ioredis';
import { isPermanent } from './failures.js';
import { Socket } from './socket.js';

/** How long a new connection holds its first operations back, so that they are made while subscribed. */
const SUBSCRIBE_PATIENCE = 250;

export interface InboxUser {
  letter(text: string): void;
  /** Anything published before this is lost. */
  subscribed(): void;
  refused(error: Error): void;
}

/** A client's one subscription on a server, where grants and evictions arrive. */
export class Inbox {
  listening = false;
  readonly #socket: Socket;
  #settle: (() => void) | undefined;

  constructor(options: RedisOptions, channel: string, user: InboxUser) {
    this.#socket = new Socket(options, {
      prepare: async () => {
        await this.#socket.ask('subscribe', channel);
        this.listening = true;
        this.#settle?.();
        user.subscribed();
      },
      closed: (error) => {
        this.listening = false;
        if (isPermanent(error)) user.refused(error);
        this.#settle?.();
      },
      message: (text) => user.letter(text),
    });
  }

  /** Resolves once subscribed, refused or slow: locks work without an inbox, only less promptly. */
  async open(): Promise<void> {
    if (this.listening) return;
    this.#socket.start();
    await new Promise<void>((resolve) => {
      this.#settle = resolve;
      setTimeout(resolve, SUBSCRIBE_PATIENCE).unref();
    });
  }

  close(): void {
    this.#socket.stop();
  }
}
