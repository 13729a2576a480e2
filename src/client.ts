import { EventEmitter } from 'eventemitter3';
import { connectToRedis } from './backends/connect.js';
import type { Target } from './backends/redis/target.js';
import type { Backend } from './core/backend.js';
import { type Clock, systemClock } from './core/clock.js';
import { Core } from './core/core.js';
import { Scheduler } from './core/scheduler.js';
import type { ServerInfo } from './core/server-info.js';
import type { ClientEvents, Reporter } from './events.js';
import { readWait } from './locks/arguments.js';
import type { Context } from './locks/context.js';
import { createLock } from './locks/create-lock.js';
import { describeServers, inspect, type LockInfo, list } from './locks/inspect.js';
import { type CountDownLatch, Latch } from './locks/latch.js';
import type { HoldFor, Lock, LockOptions, ReadWriteLock } from './locks/lock.js';
import { MultiLock } from './locks/multi-lock.js';
import { LockPair } from './locks/read-write-lock.js';
import { RedLock } from './locks/red-lock.js';
import { PermitPool, type Semaphore } from './locks/semaphore.js';
import { type ClientOptions, readClientOptions, type Settings } from './options.js';
import { detached, outsideContext } from './ownership/context/detached.js';
import type { FencedHold } from './ownership/hold.js';
import { Monitor } from './ownership/monitor.js';
import {
  checkFunction,
  checkName,
  checkNumber,
  checkOptions,
  limitArguments,
  refuseSurplus,
} from './support/checks.js';

/** What a client runs on, if that is not Redis and the system's clock. @internal */
export class Environment {
  constructor(
    readonly clock: Clock,
    readonly connect: (
      settings: Settings,
      scheduler: Scheduler,
      reportError: (error: Error) => void,
    ) => { readonly locks: Backend; readonly spin: Backend },
  ) {}
}

/** Options of `close`. */
export interface CloseOptions {
  /** How many ms open holds are kept alive, so that they can finish and release. Default: 2 000. */
  grace?: number;
}

/** Hands out locks. One client serves a whole process, over two connections per server. */
export class Client extends EventEmitter<ClientEvents> implements AsyncDisposable {
  readonly #context: Context;
  readonly #spinContext: Context;
  #closed: Promise<void> | undefined;

  /** The same as `createClient`. */
  constructor(target?: Target, options?: ClientOptions);
  /** @internal */
  constructor(environment: Environment, options?: ClientOptions);
  constructor(target?: Target | Environment, options?: ClientOptions, ...surplus: unknown[]) {
    super();
    refuseSurplus('createClient', surplus);
    const settings = readClientOptions(options);
    const { clock, connect } =
      target instanceof Environment
        ? target
        : new Environment(systemClock, (...given) => connectToRedis(target, ...given));
    const reporter: Reporter = { timesHolds: false, report: (event, ...args) => this.#report(event, args) };
    const reportError = (error: Error): void => reporter.report('error', error);
    const scheduler = new Scheduler(clock);
    const { locks, spin } = connect(settings, scheduler, reportError);
    const coreOf = (backend: Backend): Core =>
      new Core(backend, scheduler, settings.watchdogTimeout, settings.commandTimeout, reportError);
    const shared = {
      monitor: new Monitor(scheduler, reporter, settings.watchdogTimeout),
      reentrant: settings.reentrant,
    };
    this.#context = { ...shared, core: coreOf(locks), queues: true };
    this.#spinContext = { ...shared, core: coreOf(spin), queues: false };
  }

  /**
   * A reentrant lock. Clients are served in arrival order, and the tasks of one client may pass it among
   * themselves for a few ms, which makes it the fastest under load.
   */
  getLock<const Options extends LockOptions>(name: string, options?: Options): Lock<HoldFor<Options>>;
  getLock(name: string, options?: LockOptions): Lock {
    return createLock(this.#context, name, options);
  }

  /** The same lock as `getLock(name)`, taken in strict arrival order at Redis. */
  getFairLock<const Options extends LockOptions>(name: string, options?: Options): Lock<HoldFor<Options>>;
  getFairLock(name: string, options?: LockOptions): Lock {
    return createLock(this.#context, name, options, { fair: true });
  }

  /** The same lock as `getLock(name)`, whose holds have a `token` that rises with every grant. */
  getFencedLock(name: string, options?: Omit<LockOptions, 'fenced'>): Lock<FencedHold> {
    return createLock(this.#context, name, options, { fenced: true }) as Lock as Lock<FencedHold>;
  }

  /** Many readers or one writer, in strict arrival order. The write side is the same lock as `getLock(name)`. */
  getReadWriteLock<const Options extends LockOptions>(name: string, options?: Options): ReadWriteLock<HoldFor<Options>>;
  getReadWriteLock(name: string, options?: LockOptions): ReadWriteLock {
    const side = (weight?: 1): Lock =>
      createLock(this.#context, name, options, { weight, fair: true, readWrite: true });
    return new LockPair(side(1), side());
  }

  /**
   * One lock over names or locks of any kind and client, held all or none. Their order does not matter, except that
   * Redisson mode takes them in the order given, as Java does.
   */
  getMultiLock(...members: (string | Lock | readonly (string | Lock)[])[]): Lock {
    return new MultiLock(members, this.#context);
  }

  /**
   * The classic `SET NX PX` lock on the plain key `name`, which excludes other libraries that use that key.
   * It is polled, takes no `prefix`, and is not the lock `getLock(name)`.
   */
  getSpinLock(name: string, options?: Omit<LockOptions, 'fenced'>): Lock {
    return createLock(this.#spinContext, name, options, { fair: true });
  }

  /** One lock that is held when a majority of `locks` is. Take each from a client of an independent server. */
  getRedLock(...locks: (Lock | readonly Lock[])[]): Lock {
    return new RedLock(locks.flat(), this.#context.core.commandTimeout);
  }

  /** `permits` permits, handed out in arrival order. A crashed holder's come back when its lease ends. */
  getSemaphore(name: string, permits: number): Semaphore {
    return new PermitPool(this.#context, checkName(name), permits);
  }

  /** A gate that opens for all its waiters when it has been counted down to zero. */
  getCountDownLatch(name: string): CountDownLatch {
    return new Latch(this.#context.core, checkName(name));
  }

  /** Asks Redis who holds the lock, semaphore or latch `name`, and who waits for it. It cannot see spin locks. */
  async inspect(name: string): Promise<LockInfo> {
    return await inspect(this.#context.core, checkName(name));
  }

  /**
   * Inspects everything in use whose name matches the glob `pattern`, on every shard, in no order.
   *
   * @example
   * for await (const { name, holders } of client.list('order:*')) console.log(name, holders[0]?.label);
   */
  list(pattern = '*'): AsyncGenerator<LockInfo> {
    return list(this.#context.core, checkName(pattern, 'pattern'));
  }

  /** Asks each primary for the settings that bear on locks. */
  async describeServers(): Promise<ServerInfo[]> {
    return await describeServers(this.#context.core);
  }

  /** Runs `fn` as a task of its own, like a new thread in Java: it neither shares nor passes on any hold. */
  detached<Result>(fn: () => Result): Result {
    checkFunction(fn);
    return detached(fn);
  }

  /**
   * Rejects waiters, aborts the signals of open holds, gives those up to `grace` ms to release, and disconnects.
   * What is still open then is left to its lease.
   */
  async close(options?: CloseOptions): Promise<void> {
    const { grace = 2000 } = checkOptions(options, ['grace']);
    this.#closed ??= this.#close(readWait(checkNumber(grace, 'grace')));
    await this.#closed;
  }

  /** Closes the client at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(grace: number): Promise<void> {
    const { core, monitor } = this.#context;
    const cores = [core, this.#spinContext.core];
    // The second round waits for calls that one core got while the other was still busy.
    for (const patience of [grace, 0]) await Promise.all(cores.map((each) => each.drain(patience)));
    await core.backend.settle?.(core.commandTimeout);
    core.scheduler.reset();
    for (const each of cores) each.stop();
    monitor.close();
  }

  static {
    for (const method of ['on', 'once', 'addListener'] as const) {
      Client.prototype[method] = function (this: Client, event, listener, context) {
        this.#context.monitor.reporter.timesHolds ||= event === 'acquired' || event === 'released';
        return EventEmitter.prototype[method].call(this, event, listener, context) as Client;
      };
    }
  }

  /** Listeners run as tasks of their own, and what they throw never reaches a lock. */
  #report(event: keyof ClientEvents, args: unknown[]): void {
    try {
      outsideContext(() => this.emit(event, ...(args as [never])));
    } catch (error) {
      if (event !== 'error') this.#report('error', [error]);
    }
  }
}

limitArguments(
  Client,
  { inspect: 1, describeServers: 0, close: 1 },
  {
    getLock: 2,
    getFairLock: 2,
    getFencedLock: 2,
    getReadWriteLock: 2,
    getSpinLock: 2,
    getSemaphore: 2,
    getCountDownLatch: 1,
    list: 1,
    detached: 1,
  },
);

/**
 * Creates a client. It returns at once and connects on first use.
 *
 * @param target A `redis://`, `rediss://` or `redis+sentinel://` URL, or the options or client of ioredis or
 *   node-redis, whose settings are copied. Any node of a Cluster will do, or an array of them. Default: `REDIS_URL`, else localhost.
 */
export function createClient(target?: Target, options?: ClientOptions): Client;
export function createClient(target?: Target, options?: ClientOptions, ...surplus: unknown[]): Client {
  refuseSurplus('createClient', surplus);
  return new Client(target, options);
}
