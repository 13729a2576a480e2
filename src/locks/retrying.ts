import pRetry from 'p-retry';
import type { Terms } from '../engine/claim.js';
import type { Engine } from '../engine/engine.js';
import { ConnectionError } from '../errors.js';
import type { Frame } from '../ownership/frame.js';
import type { BaseHold } from '../ownership/hold.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { now } from '../support/time.js';
import { type Outcome, Requests } from './requests.js';

const BUSY = new Error('Someone else has it');
const UNANSWERED: Outcome = {};

/** An acquisition that cannot simply queue, and so tries in rounds with jittered pauses until its wait is over. */
export abstract class Retrying implements Abortable {
  private cancelled = false;
  /** What the round is waiting for. */
  protected underWay: Abortable | undefined = undefined;
  private pause: AbortController | undefined = undefined;

  constructor(
    private readonly engine: Engine,
    protected readonly terms: Terms,
    protected readonly frame: Frame | undefined,
    protected readonly taker: HoldTaker,
  ) {}

  /** One try. It leaves nothing held unless it returns a hold. */
  protected abstract round(number: number): Promise<BaseHold | undefined>;

  start(): this {
    const { taker } = this;
    this.run().then(
      (hold) => (hold ? taker.granted(hold) : taker.refused()),
      (error: unknown) => taker.failed(error),
    );
    return this;
  }

  cancel(reason: unknown): void {
    this.cancelled = true;
    this.pause?.abort();
    this.underWay?.cancel(reason);
  }

  /** Asks each of `locks` at once. */
  protected takeEach(locks: readonly Lockable[], terms: Terms): Promise<Outcome[]> {
    return new Promise((resolve) => {
      const outcomes: Outcome[] = locks.map(() => UNANSWERED);
      if (this.cancelled) return resolve(outcomes);
      let left = locks.length;
      const requests = new Requests(this.taker, (index, outcome) => {
        outcomes[index] = outcome;
        if (--left === 0) resolve(outcomes);
      });
      this.underWay = {
        cancel: (reason) => {
          requests.cancel(reason);
          resolve(outcomes);
        },
      };
      requests.send(locks, terms, this.frame);
    });
  }

  private async run(): Promise<BaseHold | undefined> {
    let rounds = 0;
    let hold: BaseHold | undefined;
    let failure: unknown;
    /** Whether there is reason to try again. The result stays outside p-retry, which drops it on an abort. */
    const tryOnce = async (): Promise<boolean> => {
      if (this.cancelled) return false;
      failure = undefined;
      try {
        hold = await this.round(++rounds);
      } catch (error) {
        failure = error;
      }
      const passing = failure === undefined || (failure instanceof ConnectionError && failure.transient);
      return !hold && passing && !this.cancelled && now() < this.terms.until;
    };
    if ((await tryOnce()) && (await this.retry(tryOnce)) && !this.cancelled) await tryOnce();
    if (failure !== undefined) throw failure;
    return hold;
  }

  /** Returns true if the wait ended during a pause, which earns one last try. */
  private async retry(tryOnce: () => Promise<boolean>): Promise<boolean> {
    const pause = new AbortController();
    const timeUp = this.engine.scheduler.at(this.terms.until, () => pause.abort());
    this.pause = pause;
    let again = true;
    const attempt = async (): Promise<void> => {
      again = await tryOnce();
      if (again) throw BUSY;
    };
    const backOff = { minTimeout: 1, maxTimeout: 64 + Math.random() * 64, randomize: true };
    await pRetry(attempt, { ...backOff, retries: Number.POSITIVE_INFINITY, signal: pause.signal }).catch(() => {});
    this.engine.scheduler.clear(timeUp);
    return again;
  }
}
