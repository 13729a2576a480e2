import type { Terms } from '../engine/claim.js';
import type { Alarm } from '../engine/scheduler.js';
import { NotHeldError } from '../errors.js';
import type { Frame } from '../ownership/frame.js';
import { GroupHold } from '../ownership/group-hold.js';
import type { BaseHold } from '../ownership/hold.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { now } from '../support/time.js';
import { type Outcome, Requests } from './requests.js';
import { Retrying } from './retrying.js';

/** How long the rest may take once a majority has answered without settling the matter. */
export const PATIENCE = 50;

interface Electorate extends Lockable {
  readonly members: readonly Lockable[];
  readonly majority: number;
}

/** Takes a majority of a RedLock's members. It never queues, because each server would choose its own winner. */
export class Voting extends Retrying {
  private patience = PATIENCE;

  constructor(
    private readonly lock: Electorate,
    terms: Terms,
    frame: Frame | undefined,
    taker: HoldTaker,
  ) {
    super(lock.engine, terms, frame, taker);
  }

  protected round(): Promise<BaseHold | undefined> {
    return new Promise((resolve, reject) => {
      const ballot = new Ballot(this.lock, this.taker, () => this.nextPatience(), resolve, reject);
      this.underWay = ballot;
      ballot.requests.send(this.lock.members, { ...this.terms, until: 0 }, this.frame);
    });
  }

  /** It grows, in case the silent ones are only slow. */
  private nextPatience(): number {
    const { patience } = this;
    this.patience = Math.min(2 * patience, this.lock.engine.settings.commandTimeout);
    return patience;
  }
}

/** One round, decided as soon as the answers allow. Members granted after a win join the hold. */
class Ballot implements Abortable {
  readonly requests: Requests;
  private readonly startedAt = now();
  private held: BaseHold[] = [];
  private readonly errors: unknown[] = [];
  private refusals = 0;
  private won: GroupHold | undefined = undefined;
  private timeUp: Alarm | undefined = undefined;

  constructor(
    private readonly lock: Electorate,
    caller: HoldTaker,
    private readonly patience: () => number,
    private readonly resolve: (hold: BaseHold | undefined) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    this.requests = new Requests(caller, (_index, outcome) => this.count(outcome));
  }

  cancel(): void {
    if (!this.won) this.concede().then(() => this.resolve(undefined));
  }

  private count(outcome: Outcome): void {
    if (this.won) {
      if (outcome.hold) this.won.add(outcome.hold);
      return;
    }
    if (outcome.hold) this.held.push(outcome.hold);
    else if ('error' in outcome) this.errors.push(outcome.error);
    else this.refusals++;
    if (this.held.length >= this.lock.majority) this.dropLapsed();
    this.decide();
  }

  private dropLapsed(): void {
    this.held = this.held.filter((part) => {
      if (part.isValid()) return true;
      this.errors.push(part.loss ?? new NotHeldError(part.name));
      part.discard();
      return false;
    });
  }

  private decide(): void {
    const { lock, held, errors, refusals } = this;
    const spare = lock.members.length - lock.majority;
    const majorityAnswered = held.length + refusals >= lock.majority;
    if (held.length >= lock.majority) {
      this.stopTimer();
      this.won = new GroupHold(lock, held, lock.majority);
      this.won.stragglers = this.requests;
      this.resolve(this.won);
    } else if (errors.length > spare) {
      this.concede();
      this.reject(errors[0]);
    } else if (refusals > spare || (majorityAnswered && refusals + errors.length > spare)) {
      this.cancel();
    } else if (majorityAnswered) {
      this.timeUp ??= lock.engine.scheduler.at(2 * now() - this.startedAt + this.patience(), () => this.cancel());
    }
  }

  private concede(): Promise<unknown> {
    this.stopTimer();
    this.requests.cancel();
    return Promise.all(this.held.splice(0).map((part) => part.discard()));
  }

  private stopTimer(): void {
    if (this.timeUp) this.lock.engine.scheduler.clear(this.timeUp);
  }
}
