import { Redis, type RedisOptions } from 'ioredis';
import pRetry from 'p-retry';
import { isPermanent, withoutSecrets } from './failures.js';

/** Baton decides for itself what is sent again and when, so ioredis must not queue, resend or rewrite anything. */
const PLAIN_CONNECTION = {
  lazyConnect: true,
  retryStrategy: null,
  reconnectOnError: null,
  enableOfflineQueue: false,
  enableReadyCheck: false,
  enableAutoPipelining: false,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
  commandTimeout: undefined,
  socketTimeout: undefined,
  disconnectTimeout: 0,
  keyPrefix: '',
  protocol: 2,
  replyMapping: 'legacy',
  maintNotifications: 'disabled',
  stringNumbers: false,
  showFriendlyErrorStack: false,
  monitor: false,
  noDelay: true,
} as const;

export interface SocketUser {
  /** Prepares each new connection. A rejection drops it. */
  prepare(): Promise<void>;
  /** The connection has ended or could not be made. After a permanent error it waits for `start`. */
  closed(error: Error): void;
  message?(text: string): void;
}

/** A connection that comes back by itself. It keeps the credentials out of everything that it lets out. */
export class Socket {
  readonly #redis: Redis;
  readonly #secrets: readonly unknown[];
  readonly #user: SocketUser;
  readonly #stopped = new AbortController();
  #running = false;
  #error: Error | undefined;

  constructor(options: RedisOptions, user: SocketUser) {
    this.#user = user;
    this.#secrets = [options.password, options.sentinelPassword];
    this.#redis = new Redis({ ...options, ...PLAIN_CONNECTION });
    this.#redis.on('error', (error) => {
      this.#error ??= withoutSecrets(error, this.#secrets);
    });
    this.#redis.on('message', (_channel, text) => user.message?.(text));
  }

  start(): void {
    if (this.#running) return;
    this.#running = true;
    // Rejects only when stopped or refused for good, and the user has been told.
    this.#run().catch(() => {});
  }

  stop(): void {
    this.#stopped.abort();
    if (this.#redis.status !== 'end') this.#redis.disconnect();
  }

  /** Drops the connection, so that a new one is made. */
  reset(reason: Error): void {
    this.#error ??= reason;
    this.#redis.stream?.destroy();
  }

  send(command: string, args: (string | number)[], done: (reply: unknown) => void, fail: (error: Error) => void): void {
    this.#redis.call(command, args).then(done, (error) => fail(withoutSecrets(error, this.#secrets)));
  }

  ask(command: string, ...args: (string | number)[]): Promise<unknown> {
    return new Promise((resolve, reject) => this.send(command, args, resolve, reject));
  }

  /** Everything that `write` sends leaves in one system call. */
  corked(write: () => void): void {
    const { stream } = this.#redis;
    stream.cork();
    write();
    stream.uncork();
  }

  async #run(): Promise<never> {
    for (;;) {
      await pRetry(() => this.#connectAndServe(), {
        retries: Number.POSITIVE_INFINITY,
        minTimeout: 10,
        // Differs per socket, because p-retry's own jitter ends at the cap.
        maxTimeout: 150 + Math.random() * 100,
        randomize: true,
        signal: this.#stopped.signal,
        shouldRetry: ({ error }) => !isPermanent(error),
      });
    }
  }

  /** Resolves when a working connection ends, and rejects if it never worked. */
  async #connectAndServe(): Promise<void> {
    this.#error = undefined;
    const ended = new Promise((resolve) => this.#redis.once('end', resolve));
    let worked = false;
    try {
      await this.#redis.connect();
      // ioredis only emits a failed SELECT, and would carry on in database 0.
      if (this.#error) throw this.#error;
      await this.#user.prepare();
      worked = true;
    } catch (error) {
      this.reset(withoutSecrets(error as Error, this.#secrets));
    }
    await ended;
    const error = this.#error ?? new Error('The connection was closed');
    if (!worked && isPermanent(error)) this.#running = false;
    if (!this.#stopped.signal.aborted) this.#user.closed(error);
    if (!worked) throw error;
  }
}
