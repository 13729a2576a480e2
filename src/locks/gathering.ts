import type { Terms } from '../engine/claim.js';
import { LockLostError, NotHeldError } from '../errors.js';
import type { Frame } from '../ownership/frame.js';
import { GroupHold } from '../ownership/group-hold.js';
import type { BaseHold } from '../ownership/hold.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import { now } from '../support/time.js';
import { Retrying } from './retrying.js';

/** How long the first round may hold some members while it waits for others. Each further round doubles it. */
const FIRST_PATIENCE = 250;
/** How long a last try waits for the members that rivals, who did not get the first, are about to give back. */
const TIE_BREAK = 100;
/** With fewer members left than this, each is simply waited for. */
const SMALLEST_SWEEP = 8;
/** A member that lapses while the rest are gathered is worth another try, but not for ever. */
const MOST_LAPSED_ROUNDS = 8;

/**
 * Takes every member of a multi-lock: all at once if they are free, else in name order. Order alone cannot
 * prevent a deadlock, because the caller may hold a member already, so a partial set is let go after a while.
 */
export class Gathering extends Retrying {
  private held: BaseHold[] = [];

  constructor(
    private readonly lock: Lockable,
    private readonly members: readonly Lockable[],
    terms: Terms,
    frame: Frame | undefined,
    taker: HoldTaker,
  ) {
    super(lock.engine, terms, frame, taker);
  }

  override cancel(reason: unknown): void {
    super.cancel(reason);
    for (const part of this.held) part.discard();
  }

  protected async round(number: number): Promise<BaseHold | undefined> {
    this.held = [];
    try {
      const hold = number === 1 ? await this.takeAtOnce() : await this.takeInOrder(FIRST_PATIENCE * 2 ** (number - 2));
      if (hold) return hold;
      await Promise.all(this.held.map((part) => part.discard()));
      return undefined;
    } catch (error) {
      // Not awaited: where Redis is silent, that would double the caller's wait.
      for (const part of this.held) part.discard();
      if (error instanceof LockLostError && now() < this.terms.until && number < MOST_LAPSED_ROUNDS) return undefined;
      throw error;
    }
  }

  private async takeAtOnce(): Promise<BaseHold | undefined> {
    const taken = await this.takePrefix(this.members, { ...this.terms, until: 0, group: this });
    if (taken === this.members.length) return this.whole();
    // Members on several servers can be split between attempts that start together, and then none would win.
    const until = now() + TIE_BREAK;
    return taken > 0 && this.terms.until < until ? this.takeInOrder(TIE_BREAK, until) : undefined;
  }

  private async takeInOrder(patience: number, deadline = this.terms.until): Promise<BaseHold | undefined> {
    const { members, held, terms } = this;
    let until = deadline;
    let sweep = SMALLEST_SWEEP;
    while (held.length < members.length) {
      const next = members.slice(held.length, held.length + 1);
      if ((await this.takePrefix(next, { ...terms, startedAt: now(), until, renewed: true })) === 0) return undefined;
      if (held.length === 1) until = Math.min(until, now() + patience * (1 + Math.random()));
      // Most of a large set is usually free, and a round trip for each member would take too long.
      for (let wanted = 0, taken = 0; taken === wanted && members.length - held.length >= SMALLEST_SWEEP; ) {
        const rest = members.slice(held.length, held.length + sweep);
        wanted = rest.length;
        taken = await this.takePrefix(rest, { ...terms, until: 0, renewed: true });
        sweep = 2 * taken + SMALLEST_SWEEP;
      }
    }
    const hold = this.whole();
    if (!terms.renewed) {
      hold.stopRenewing();
      await hold.extend(terms.lease);
    }
    return hold;
  }

  /** Keeps the locks up to the first that is not granted, and returns how many that is. */
  private async takePrefix(locks: readonly Lockable[], terms: Terms): Promise<number> {
    const outcomes = await this.takeEach(locks, terms);
    const gap = outcomes.findIndex(({ hold }) => !hold);
    const taken = gap < 0 ? locks.length : gap;
    for (let index = 0; index < taken; index++) this.held.push(outcomes[index]?.hold as BaseHold);
    if (gap < 0) return taken;
    const surplus = outcomes.slice(gap).map(({ hold }) => hold?.discard());
    const failure = outcomes.find((outcome) => 'error' in outcome);
    if (failure) throw failure.error;
    await Promise.all(surplus);
    return taken;
  }

  private whole(): GroupHold {
    const lapsed = this.held.find((part) => !part.isValid());
    if (lapsed) throw lapsed.loss ?? new NotHeldError(lapsed.name);
    return new GroupHold(this.lock, this.held);
  }
}
