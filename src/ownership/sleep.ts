import type { Claim } from '../engine/claim.js';
import type { Grant } from '../engine/grant.js';
import type { Alarm } from '../engine/scheduler.js';
import { Sleeper, type SleepTaker } from '../engine/sleeper.js';
import { ClientClosedError, ConnectionError, LockLostError } from '../errors.js';
import { type Abortable, cancelOnAbort, stopWatching } from '../support/abort.js';
import { now } from '../support/time.js';
import type { Wish } from './attempt.js';
import { reportAcquired } from './first-hold.js';
import type { LockHold } from './lock-hold.js';

/** One `await` at a condition: parks, gives the lock up, and has it back before it tells its caller anything. */
export class Sleep implements SleepTaker, Abortable {
  private readonly sleeper: Sleeper;
  private readonly startedAt = now();
  private timeout: Alarm | undefined = undefined;
  /** Whether a signal came. Undefined while nothing else has tried to end the sleep. */
  private signalled: Promise<boolean> | undefined = undefined;
  private over = false;
  private readonly interruption: Abortable = { cancel: () => this.wake() };

  constructor(
    private readonly hold: LockHold,
    claim: Claim,
    condition: string,
    private readonly wish: Wish,
    private readonly resolve: (signalled: boolean | Promise<boolean>) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    const { lease, fenced } = hold.tenure.wishAfterSleep();
    const mode = fenced ? claim.mode.with({ fenced }) : claim.mode;
    this.sleeper = new Sleeper(hold.lock.engine, { ...claim, mode }, condition, lease, this);
    this.sleeper.park();
  }

  parked(): void {
    const { hold, wish } = this;
    this.timeout = hold.lock.engine.scheduler.at(this.startedAt + wish.wait, () => this.wake());
    if (wish.signal?.aborted) this.timeout.ring(0);
    else if (wish.signal) cancelOnAbort(wish.signal, this.interruption);
    const stood = hold.isValid();
    hold.tenure.suspend(this).catch((error: Error) => {
      // In an outage the release goes on in the background.
      if (!(error instanceof ConnectionError && error.transient)) this.cancel(error);
    });
    if (!stood) this.sleeper.cancel();
  }

  granted(grant: Grant): void {
    const { hold, wish, signalled } = this;
    this.end();
    hold.tenure.resume(grant);
    reportAcquired(hold.lock, 'exclusive', this.startedAt);
    // A signal that was used up must not be hidden behind an abort.
    const answer = (came: boolean): boolean => {
      if (!came) wish.signal?.throwIfAborted();
      return came;
    };
    this.resolve(signalled?.then(answer) ?? true);
  }

  refused(): void {}

  failed(error: unknown): void {
    this.cancel(error);
  }

  cancel(error: unknown): void {
    if (this.over) return;
    this.end();
    this.sleeper.cancel();
    const told = error instanceof LockLostError || error instanceof ClientClosedError;
    const how = 'it could not be had back after waiting at a condition';
    this.hold.tenure.failSleep(this, told ? error : new LockLostError(this.hold.name, how, { cause: error }));
    this.reject(error);
  }

  private wake(): void {
    this.signalled ??= this.sleeper.wake().catch((error: unknown) => {
      this.cancel(error);
      return true;
    });
  }

  private end(): void {
    this.over = true;
    if (this.timeout) this.hold.lock.engine.scheduler.clear(this.timeout);
    if (this.wish.signal) stopWatching(this.wish.signal, this.interruption);
  }
}
