import { EventEmitter } from 'eventemitter3';
import type { Target } from './backends/redis/target.js';
import { Engine } from './engine/engine.js';
import type { ClientEvents, Reporter } from './events.js';
import { readWait } from './locks/arguments.js';
import type { Context } from './locks/context.js';
import { latch, lockPair, queuedLock, semaphore, spinLock } from './locks/factory.js';
import type { CountDownLatch } from './locks/latch.js';
import type { HoldFor, Lock, LockOptions, ReadWriteLock } from './locks/lock.js';
import { MultiLock } from './locks/multi-lock.js';
import { RedLock } from './locks/red-lock.js';
import type { Semaphore } from './locks/semaphore.js';
import { type ClientOptions, readClientOptions } from './options.js';
import { detached, trackFlows } from './ownership/flow.js';
import type { FencedHold } from './ownership/hold.js';
import { checkFunction, checkName, checkNumber, checkOptions } from './support/checks.js';
import { inspect, type LockInfo, list } from './watching/locks.js';
import { describeServers, type ServerInfo } from './watching/servers.js';

/** Options of `close`. */
export interface CloseOptions {
  /** How many ms open holds are kept alive, so that they can finish and release. Default: 2 000. */
  grace?: number;
}

/** Hands out locks. One client serves a whole process, over two connections per server. */
export class Client extends EventEmitter<ClientEvents> implements AsyncDisposable {
  readonly #context: Context;
  #stopTracking: (() => void) | undefined;
  #closed: Promise<void> | undefined;

  /** The same as `createClient`. */
  constructor(target?: Target, options?: ClientOptions) {
    super();
    const settings = readClientOptions(options);
    const reporter: Reporter = {
      wants: (event) => this.listenerCount(event) > 0,
      report: (event, ...args) => this.#report(event, args),
    };
    this.#context = {
      engine: new Engine(target, settings, reporter),
      reentrant: settings.reentrant,
      trackFlows: () => {
        if (!this.#closed) this.#stopTracking ??= trackFlows();
      },
    };
  }

  /**
   * A reentrant lock. Clients are served in arrival order, and the tasks of one client may pass it among
   * themselves for a few ms, which makes it the fastest under load.
   */
  getLock<const Options extends LockOptions>(name: string, options?: Options): Lock<HoldFor<Options>>;
  getLock(name: string, options?: LockOptions): Lock {
    return queuedLock(this.#context, name, false, options);
  }

  /** The same lock as `getLock(name)`, taken in strict arrival order at Redis. */
  getFairLock<const Options extends LockOptions>(name: string, options?: Options): Lock<HoldFor<Options>>;
  getFairLock(name: string, options?: LockOptions): Lock {
    return queuedLock(this.#context, name, true, options);
  }

  /** The same lock as `getLock(name)`, whose holds have a `token` that rises with every grant. */
  getFencedLock(name: string, options?: Omit<LockOptions, 'fenced'>): Lock<FencedHold> {
    return this.getLock(name, { ...checkOptions(options, ['reentrant', 'owner']), fenced: true });
  }

  /** Many readers or one writer, in strict arrival order. The write side is the same lock as `getLock(name)`. */
  getReadWriteLock<const Options extends LockOptions>(name: string, options?: Options): ReadWriteLock<HoldFor<Options>>;
  getReadWriteLock(name: string, options?: LockOptions): ReadWriteLock {
    return lockPair(this.#context, name, options);
  }

  /** One lock over names or locks of any kind and client, held all or none. Their order does not matter. */
  getMultiLock(...members: (string | Lock | readonly (string | Lock)[])[]): Lock {
    return new MultiLock(members.flat(), (name) => queuedLock(this.#context, name, false));
  }

  /**
   * The classic `SET NX PX` lock on the plain key `name`, which excludes other libraries that use that key.
   * It is polled, takes no `prefix`, and is not the lock `getLock(name)`.
   */
  getSpinLock(name: string, options?: Omit<LockOptions, 'fenced'>): Lock {
    return spinLock(this.#context, name, options);
  }

  /** One lock that is held when a majority of `locks` is. Take each from a client of an independent server. */
  getRedLock(...locks: (Lock | readonly Lock[])[]): Lock {
    return new RedLock(locks.flat());
  }

  /** `permits` permits, handed out in arrival order. A crashed holder's come back when its lease ends. */
  getSemaphore(name: string, permits: number): Semaphore {
    return semaphore(this.#context, name, permits);
  }

  /** A gate that opens for all its waiters when it has been counted down to zero. */
  getCountDownLatch(name: string): CountDownLatch {
    return latch(this.#context, name);
  }

  /** Asks Redis who holds the lock, semaphore or latch `name`, and who waits for it. It cannot see spin locks. */
  async inspect(name: string): Promise<LockInfo> {
    return await inspect(this.#context.engine, checkName(name));
  }

  /**
   * Inspects everything in use whose name matches the glob `pattern`, on every shard, in no order.
   *
   * @example
   * for await (const { name, holders } of client.list('order:*')) console.log(name, holders[0]?.label);
   */
  list(pattern = '*'): AsyncGenerator<LockInfo> {
    return list(this.#context.engine, checkName(pattern, 'pattern'));
  }

  /** Asks each primary for the settings that bear on locks. */
  describeServers(): Promise<ServerInfo[]> {
    return describeServers(this.#context.engine);
  }

  /** Runs `fn` as a new flow, which holds none of the caller's locks, as a new thread would in Java. */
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
    const checked = readWait(checkNumber(grace, 'grace'));
    this.#closed ??= this.#context.engine.close(checked).then(() => this.#stopTracking?.());
    await this.#closed;
  }

  /** Closes the client at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Listeners run as flows of their own, and what they throw never reaches a lock. */
  #report(event: keyof ClientEvents, args: unknown[]): void {
    try {
      detached(() => this.emit(event, ...(args as [never])));
    } catch (error) {
      if (event !== 'error') this.#report('error', [error]);
    }
  }
}

/**
 * Creates a client. It returns at once and connects on first use.
 *
 * @param target A `redis://`, `rediss://` or `redis+sentinel://` URL, ioredis options, or your own ioredis client,
 *   whose settings are copied. Any node of a Cluster will do, or an array of them. Default: `REDIS_URL`, else localhost.
 */
export function createClient(target?: Target, options?: ClientOptions): Client {
  return new Client(target, options);
}
