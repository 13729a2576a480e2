import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { Scheduler } from '../core/scheduler.js';
import { LockLostError } from '../errors.js';
import type { BaseHold } from '../ownership/hold.js';
import type { Inside, Lockable } from '../ownership/lockable.js';
import { isOutage } from '../ownership/outage.js';
import { NativePromise } from '../support/promises.js';
import { type Outcome, Requests } from './requests.js';

/** The pauses between rounds double from 1 ms up to between this and twice this. */
const LONGEST_PAUSE = 64;
/** A member that lapses while the rest are taken is worth another try, but not for ever. */
const MOST_LAPSES = 8;
const UNANSWERED: Outcome = {};

/** The try that an acquisition is at. */
export class Round implements Cancellable {
  number = 0;
  /** What this round has taken so far. */
  held: BaseHold[] = [];
  private cancelled = false;
  private interrupt: (() => void) | undefined = undefined;

  constructor(readonly scheduler: Scheduler) {}

  /** Waits for what `start` begins. That returns how to end it early, which must settle the promise too. */
  waitFor<Value>(
    start: (resolve: (value: Value) => void, reject: (error: unknown) => void) => () => void,
  ): Promise<Value> {
    return new NativePromise((resolve, reject) => {
      this.interrupt = start(resolve, reject);
      if (this.cancelled) this.interrupt();
    });
  }

  /** Asks each of `locks` at once. */
  takeEach(locks: readonly Lockable[], options: AcquireOptions, inside: Inside | undefined): Promise<Outcome[]> {
    return this.waitFor((resolve) => {
      const outcomes: Outcome[] = locks.map(() => UNANSWERED);
      let left = locks.length;
      const requests = new Requests((outcome, index) => {
        outcomes[index] = outcome;
        if (--left === 0) resolve(outcomes);
      });
      if (!this.cancelled) requests.send(locks, options, inside);
      return () => {
        requests.cancel();
        resolve(outcomes);
      };
    });
  }

  cancel(): void {
    this.cancelled = true;
    this.interrupt?.();
    for (const hold of this.held) hold.discard();
  }

  async repeat(until: number, tryOnce: (round: Round) => Promise<BaseHold | undefined>): Promise<BaseHold | undefined> {
    const { scheduler } = this;
    const longest = LONGEST_PAUSE * (1 + scheduler.clock.random());
    for (let lapses = 0; !this.cancelled; ) {
      this.number++;
      this.held = [];
      try {
        const hold = await tryOnce(this);
        if (hold && this.cancelled) hold.discard();
        else if (hold || scheduler.now() >= until) return hold;
      } catch (error) {
        const mayPass = isOutage(error) || (error instanceof LockLostError && ++lapses < MOST_LAPSES);
        if (!mayPass || scheduler.now() >= until) throw error;
      }
      const pause = Math.min(2 ** (this.number - 2) * (1 + scheduler.clock.random()), longest);
      if (this.number > 1) await this.sleepUntil(Math.min(scheduler.now() + pause, until));
    }
    return undefined;
  }

  private sleepUntil(time: number): Promise<void> {
    return this.waitFor((resolve) => {
      const alarm = this.scheduler.pauseUntil(time, () => resolve());
      return () => {
        this.scheduler.clear(alarm);
        resolve();
      };
    });
  }
}

/**
 * For an acquisition that cannot simply queue: calls `tryOnce` with jittered pauses until the wait is over.
 * `tryOnce` must leave nothing held unless it returns a hold.
 */
export function inRounds(
  scheduler: Scheduler,
  { until }: AcquireOptions,
  callback: Callback<BaseHold>,
  tryOnce: (round: Round) => Promise<BaseHold | undefined>,
): Cancellable {
  const round = new Round(scheduler);
  let listener: Callback<BaseHold> | undefined = callback;
  round.repeat(until, tryOnce).then(
    (hold) => (!listener ? hold?.discard() : hold ? listener.granted(hold) : listener.refused()),
    (error: unknown) => listener?.failed(error),
  );
  return {
    cancel() {
      listener = undefined;
      round.cancel();
    },
  };
}
