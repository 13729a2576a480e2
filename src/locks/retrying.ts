import pRetry from 'p-retry';
import type { Terms } from '../engine/claim.js';
import type { Engine } from '../engine/engine.js';
import { ConnectionError } from '../errors.js';
import type { Frame } from '../ownership/frame.js';
import type { BaseHold } from '../ownership/hold.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { now } from '../support/time.js';

const BUSY = new Error('Someone else has it');

/** How one request of a round ended: with a hold, an error, or neither if someone else has the lock. */
export interface Outcome {
  readonly hold?: BaseHold;
  readonly error?: unknown;
}

/** An acquisition that cannot simply queue, and so tries in rounds with jittered pauses until its wait is over. */
export abstract class Retrying implements Abortable {
  private cancelled = false;
  private readonly requests = new Set<Abortable>();
  private pause: AbortController | undefined = undefined;

  constructor(
    private readonly engine: Engine,
    protected readonly terms: Terms,
    private readonly frame: Frame | undefined,
    private readonly taker: HoldTaker,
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
    for (const request of this.requests) request.cancel(reason);
  }

  /** Asks each of `locks` at once. */
  protected takeEach(locks: readonly Lockable[], terms: Terms): Promise<Outcome[]> {
    return new Promise((resolve) => {
      const outcomes: Outcome[] = locks.map(() => UNANSWERED);
      const requests: (Abortable | undefined)[] = [];
      let left = locks.length;
      const finish = (): void => {
        this.requests.delete(all);
        resolve(outcomes);
      };
      const all: Abortable = {
        cancel: (reason) => {
          left = 0;
          for (const request of requests) request?.cancel(reason);
          finish();
        },
      };
      const settle = (index: number, outcome: Outcome): void => {
        if (left === 0) {
          outcome.hold?.discard();
          return;
        }
        outcomes[index] = outcome;
        if (--left === 0) finish();
      };
      if (this.cancelled) return finish();
      this.requests.add(all);
      locks.forEach((lock, index) => {
        const member = new Member(index, settle, this.taker);
        try {
          requests.push(lock.take(terms, this.frame, member));
        } catch (error) {
          member.failed(error);
        }
      });
    });
  }

  private async run(): Promise<BaseHold | undefined> {
    let rounds = 0;
    let hold: BaseHold | undefined;
    let failure: unknown;
    /** Whether there is reason to try again. The result stays outside p-retry, which drops it on an abort. */
    const tryOnce = async (): Promise<boolean> => {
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

const UNANSWERED: Outcome = {};

class Member implements HoldTaker {
  constructor(
    private readonly index: number,
    private readonly settle: (index: number, outcome: Outcome) => void,
    private readonly whole: HoldTaker,
  ) {}

  granted(hold: BaseHold): void {
    this.settle(this.index, { hold });
  }

  refused(): void {
    this.settle(this.index, {});
  }

  failed(error: unknown): void {
    this.settle(this.index, { error });
  }

  rivals(own: BaseHold): void {
    this.whole.rivals(own);
  }
}
