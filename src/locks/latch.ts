import type { Command, LockSpec } from '../core/backend.js';
import type { Core } from '../core/core.js';
import { specOf } from '../core/spec.js';
import { traced } from '../ownership/tracing.js';
import { type Abortable, cancelOnAbort, reasonOf, stopWatching } from '../support/abort.js';
import { checkCount, limitArguments } from '../support/checks.js';
import type { TimeUnit } from '../support/durations.js';
import { ignore, NativePromise } from '../support/promises.js';
import { readAwait } from './arguments.js';
import type { WaitOptions } from './lock.js';

/** A gate that opens when it has been counted down to zero. */
export interface CountDownLatch {
  /** The latch's name. */
  readonly name: string;
  /** Shuts the gate for `count` count-downs. False if a count is set already. */
  trySetCount(count: number): Promise<boolean>;
  /** Lowers the count by one, however often the command has to be sent. At zero it does nothing. */
  countDown(): Promise<void>;
  /** Waits until the count is zero, by default without limit. False if `wait` ran out first. */
  await(wait?: number, unit?: TimeUnit): Promise<boolean>;
  /** The same, with a signal. */
  await(options: WaitOptions): Promise<boolean>;
  /** Asks Redis for the count; 0 if none is set. */
  getCount(): Promise<number>;
  /** Clears the count, which lets every waiter through. False if none was set. */
  delete(): Promise<boolean>;
}

export class Latch implements CountDownLatch {
  readonly #core: Core;
  readonly #spec: LockSpec;

  constructor(
    core: Core,
    readonly name: string,
  ) {
    this.#core = core;
    this.#spec = specOf(name, { kind: 'latch', weight: 1, fair: true });
    core.backend.check?.(this.#spec);
  }

  async trySetCount(count: number): Promise<boolean> {
    return await this.#change({ verb: 'count', set: checkCount(count, 'count', 1) });
  }

  async countDown(): Promise<void> {
    await this.#change({ verb: 'count' });
  }

  await(wait?: unknown, unit?: unknown): Promise<boolean> {
    return traced(this.name, () => this.#pass(wait, unit));
  }

  async getCount(): Promise<number> {
    return (await this.#core.query(this.#spec, { verb: 'inspect', full: false, most: 0 })).count;
  }

  async delete(): Promise<boolean> {
    return await this.#change({ verb: 'count', clear: true });
  }

  async #change(command: Command): Promise<boolean> {
    return (await this.#core.call(this.#spec, command)).outcome === 'ok';
  }

  /** Passing the gate is a grant that is given back at once. */
  #pass(given: unknown, unit: unknown): Promise<boolean> {
    const { scheduler, watchdogTimeout } = this.#core;
    return new NativePromise((resolve, reject) => {
      const { wait, signal } = readAwait(given, unit);
      if (signal?.aborted) throw reasonOf(signal);
      const startedAt = scheduler.now();
      const settle = (answer: () => void): void => {
        if (signal) stopWatching(signal, abortable);
        answer();
      };
      const abortable: Abortable = { cancel: (reason) => request.failed(reason) };
      const options = { startedAt, until: startedAt + wait, lease: watchdogTimeout, renewed: false };
      const request = this.#core.acquire(this.#spec, options, {
        granted: (lease) => {
          lease.release(scheduler.now()).catch(ignore);
          settle(() => resolve(true));
        },
        refused: () => settle(() => resolve(false)),
        failed: (error) => settle(() => reject(error)),
      });
      if (signal) cancelOnAbort(signal, abortable);
    });
  }
}

limitArguments(Latch, { trySetCount: 1, countDown: 0, await: 2, getCount: 0, delete: 0 });
