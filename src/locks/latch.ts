import type { Claim } from '../engine/claim.js';
import type { Engine } from '../engine/engine.js';
import { count, survey } from '../engine/queries.js';
import { type Abortable, cancelOnAbort, stopWatching } from '../support/abort.js';
import { checkCount } from '../support/checks.js';
import { now } from '../support/time.js';
import { readAwait } from './arguments.js';
import type { WaitOptions } from './lock.js';
import type { TimeUnit } from './time-unit.js';
import { traceWait } from './tracing.js';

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
  readonly name: string;
  readonly #engine: Engine;
  readonly #claim: Claim;

  constructor(engine: Engine, claim: Claim) {
    this.name = claim.name;
    this.#engine = engine;
    this.#claim = claim;
  }

  async trySetCount(given: number): Promise<boolean> {
    return await count(this.#engine, this.#claim, { set: checkCount(given, 'count', 1) });
  }

  async countDown(): Promise<void> {
    await count(this.#engine, this.#claim, {});
  }

  await(wait?: unknown, unit?: unknown): Promise<boolean> {
    return traceWait(this.name, () => this.#pass(wait, unit));
  }

  /** Passing the gate is a grant that is given back at once. */
  #pass(wait: unknown, unit: unknown): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const { signal, ...wish } = readAwait(wait, unit);
      signal?.throwIfAborted();
      const startedAt = now();
      const settle = (answer: () => void): void => {
        if (signal) stopWatching(signal, abortable);
        answer();
      };
      const abortable: Abortable = { cancel: (reason) => waiter.failed(reason) };
      const waiter = this.#engine.acquire(
        this.#claim,
        { startedAt, until: startedAt + wish.wait, lease: 0, renewed: false },
        {
          granted: (grant) => {
            grant.release(now()).catch(() => {});
            settle(() => resolve(true));
          },
          refused: () => settle(() => resolve(false)),
          failed: (error) => settle(() => reject(error)),
        },
      );
      if (signal) cancelOnAbort(signal, abortable);
    });
  }

  async getCount(): Promise<number> {
    return (await survey(this.#engine, this.#claim, 0)).count;
  }

  delete(): Promise<boolean> {
    return count(this.#engine, this.#claim, { clear: true });
  }
}
