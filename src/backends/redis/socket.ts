import { clearInterval, setInterval } from 'node:timers';
import { Command, type Redis } from 'ioredis';
import pRetry from 'p-retry';
import { inBackground, nextTick } from '../../core/clock.js';
import { ignore } from '../../support/promises.js';
import { NEVER, now } from '../../support/time.js';
import { createRedis, dial } from './dial.js';
import { isPermanent, isSwitchedOff, withoutSecrets } from './failures.js';
import type { Seed } from './seed.js';

const BEAT_PERIOD = 1000;
/** For how long a login that has worked may be refused while the application is given the new one. */
const ROTATION = 10_000;
const AS_TEXT = { replyEncoding: 'utf8' } as const;
const FEW_ARGUMENTS = 32;
const LENGTH_LINES = Array.from({ length: 256 }, (_, length) => ['\r\n$', length, '\r\n'].join(''));
export const FORGOTTEN = new Error('The connection had fallen silent while it was idle');
const CLOSED = new Error('The connection was closed');

/** ioredis counts the bytes of each argument by itself, which is a tenth of the cost of a busy client. */
function encodeIfAscii(request: Command, args: readonly string[]): void {
  let text = `*${args.length + 1}\r\n$${request.name.length}\r\n${request.name}`;
  for (const arg of args) text += (LENGTH_LINES[arg.length] ?? `\r\n$${arg.length}\r\n`) + arg;
  text += '\r\n';
  if (Buffer.byteLength(text) === text.length) request.toWritable = () => text;
}

export interface SocketUser {
  /** Prepares each new connection. A rejection drops it. */
  prepare(): Promise<void>;
  /** The connection has ended or could not be made. After a permanent error it waits for `start`. */
  closed(error: Error): void;
  /** Called every second. Unless it is idle it must send something, or a half-open connection would go unnoticed. */
  beat?(): void;
  /** Whether nobody needs it for now. Once it has closed, it then waits for `start`. */
  isIdle?(): boolean;
  message?(channel: string, text: string, sharded: boolean): void;
}

/**
 * A connection that comes back by itself, and that is dropped when it owes a reply for `silenceLimit` ms.
 * It keeps the credentials out of everything that it lets out.
 */
export class Socket {
  readonly #redis: Redis;
  readonly #options: Seed;
  readonly #user: SocketUser;
  readonly #silenceLimit: number;
  readonly #database: number | undefined;
  readonly #stopped = new AbortController();
  #running = false;
  #working = false;
  #unanswered = 0;
  /** When a connection that had worked ended. */
  #workedUntil = -NEVER;
  /** The bytes that had been read when it was last used after a rest. */
  #readAtWaking: number | undefined;
  #error: Error | undefined;

  constructor(options: Seed, silenceLimit: number, user: SocketUser) {
    this.#user = user;
    this.#silenceLimit = silenceLimit;
    this.#database = Number(options.db ?? 0) === 0 ? undefined : options.db;
    this.#options = options;
    this.#redis = createRedis(options, silenceLimit);
    this.#redis.on('error', (error) => {
      this.#error ??= withoutSecrets(error);
    });
    this.#redis.on('moved', () => this.reset(new Error('The slot of the channel has moved')));
    this.#redis.on('message', (channel, text) => user.message?.(channel, text, false));
    this.#redis.on('smessage', (channel, text) => user.message?.(channel, text, true));
  }

  /** Runs `action` on a connection of its own, which is tried once. */
  static use<Result>(
    options: Seed,
    silenceLimit: number,
    action: (socket: Socket) => Promise<Result>,
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      const socket: Socket = new Socket(options, silenceLimit, {
        prepare: async () => {
          resolve(await action(socket));
          socket.stop();
        },
        closed: (error) => {
          reject(error);
          socket.stop();
        },
      });
      socket.start();
    });
  }

  /** The server at the other end. */
  get peer(): string {
    return `${this.#redis.stream?.remoteAddress}:${this.#redis.stream?.remotePort}`;
  }

  /** True as soon as this connection is known to be ending. ioredis 5 reports a refused login only beside other replies. */
  get hasFailed(): boolean {
    return this.#error !== undefined;
  }

  start(): void {
    if (this.#running) return;
    this.#running = true;
    // Not as a part of the caller's job, whose promises are looked at for proof of re-entry.
    // Rejects only when stopped or refused for good, and the user has been told.
    inBackground(() => nextTick(() => this.#run().catch(ignore)));
  }

  stop(): void {
    this.#stopped.abort();
    this.#redis.disconnect();
  }

  /** A NAT may have forgotten it while it was idle. So the first reply is due soon enough to leave time for a new one. */
  wake(): void {
    this.#readAtWaking = this.#redis.stream?.bytesRead;
  }

  /** Drops the connection, so that a new one is made. */
  reset(reason: Error): void {
    if (this.#redis.stream?.destroyed !== false) return;
    this.#error ??= reason;
    this.#redis.stream.destroy();
  }

  /** Both callbacks are given `about`. */
  send<About>(
    command: string,
    args: string[],
    done: (reply: unknown, about: About) => void,
    fail: (error: Error, about: About) => void,
    about?: About,
  ): void {
    this.#unanswered++;
    const request = new Command(command, [], AS_TEXT);
    // Given to the constructor, each argument would be flattened and converted.
    request.args = args;
    if (args.length > FEW_ARGUMENTS) encodeIfAscii(request, args);
    (this.#redis.sendCommand(request) as Promise<unknown>).then(
      (reply) => {
        this.#unanswered--;
        done(reply, about as About);
      },
      (error) => {
        this.#unanswered--;
        fail(withoutSecrets(error), about as About);
      },
    );
  }

  ask(command: string, ...args: (string | number)[]): Promise<unknown> {
    return new Promise((resolve, reject) => this.send(command, args.map(String), resolve, reject));
  }

  /** For a command that a server may have switched off or keep from this user: then the answer is undefined. */
  askIfAllowed(command: string, ...args: (string | number)[]): Promise<unknown> {
    return this.ask(command, ...args).catch((error: Error) =>
      isSwitchedOff(error) ? undefined : Promise.reject(error),
    );
  }

  /** Everything that is sent until the returned function is called leaves in one system call. */
  cork(): () => void {
    const { stream } = this.#redis;
    stream.cork();
    return () => stream.uncork();
  }

  async #run(): Promise<void> {
    for (let goesOn = true; goesOn; ) {
      goesOn = await pRetry(() => this.#connectAndServe(), {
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

  /** Rejects if the connection never worked. Otherwise it resolves, when that ends, to whether another is needed. */
  async #connectAndServe(): Promise<boolean> {
    this.#readAtWaking = undefined;
    this.#error = undefined;
    this.#unanswered = 0;
    const ended = new Promise((resolve) => this.#redis.once('end', resolve));
    const watch = this.#watch();
    try {
      await dial(this.#redis, this.#options);
      if (this.#error) throw this.#error;
      if (this.#database) await this.ask('select', this.#database);
      // ioredis 5 never settles an SSUBSCRIBE that is redirected.
      await Promise.race([this.#user.prepare(), ended.then(() => Promise.reject(this.#error ?? CLOSED))]);
      this.#working = true;
    } catch (error) {
      this.#error ??= withoutSecrets(error as Error);
      this.reset(this.#error);
    }
    await ended;
    clearInterval(watch);
    const error = this.#excuseRotation(this.#error ?? CLOSED);
    // ioredis 5 does not wait for AUTH, so a refused connection can seem to work for a moment.
    const worked = this.#working && !isPermanent(this.#error ?? CLOSED);
    if (worked) this.#workedUntil = now();
    this.#working = false;
    const isIdle = this.#user.isIdle?.() ?? false;
    if (isIdle || isPermanent(error)) this.#running = false;
    if (!this.#stopped.signal.aborted) this.#user.closed(error);
    if (!worked && !isIdle) throw error;
    return !isIdle;
  }

  #excuseRotation(error: Error): Error {
    const mayChange = (this.#options.credentials ?? this.#options.reread) && now() - this.#workedUntil < ROTATION;
    return mayChange && error.message.includes('WRONGPASS') ? new Error(error.message) : error;
  }

  /** Silence is counted in ticks, so that a stall of this process is not taken for one of the server. */
  #watch(): NodeJS.Timeout {
    const tick = Math.min(this.#silenceLimit / 4, BEAT_PERIOD / 4);
    let heard: number | undefined;
    let silence = 0;
    let sinceBeat = 0;
    return setInterval(() => {
      const { stream } = this.#redis;
      const owes = stream?.destroyed === false && (!this.#working || this.#unanswered > 0);
      silence = owes && stream.bytesRead === heard ? silence + tick : 0;
      heard = stream?.bytesRead;
      sinceBeat += tick;
      if (silence >= this.#silenceLimit / 4 && heard === this.#readAtWaking) {
        this.reset(FORGOTTEN);
      } else if (silence > this.#silenceLimit) {
        this.reset(new Error(`The connection was silent for ${this.#silenceLimit} ms`));
      } else if (sinceBeat >= BEAT_PERIOD && this.#working && silence === 0) {
        sinceBeat = 0;
        this.#user.beat?.();
      }
    }, tick).unref();
  }
}
