// Takes every member of a multi-lock: all at once if they are free, else one by one. Order alone cannot prevent
// a deadlock, because the caller may hold a member already, so a partial set is let go after a while.

import type { AcquireOptions } from '../core/acquire.js';
import { NotHeldError } from '../errors.js';
import { GroupHold } from '../ownership/group-hold.js';
import type { BaseHold, HoldSource } from '../ownership/hold.js';
import type { Inside, Lockable } from '../ownership/lockable.js';
import { NativePromise } from '../support/promises.js';
import type { Round } from './rounds.js';

/** How long the first round may hold some members while it waits for others. Each further round doubles it. */
const FIRST_PATIENCE = 250;
/** How long a last try waits for the members that rivals, who did not get the first, are about to give back. */
const TIE_BREAK = 100;
/** With fewer members left than this, each is simply waited for. */
const SMALLEST_SWEEP = 8;

/** One round. Only the first may be `atOnce`. */
export async function takeAll(
  round: Round,
  lock: HoldSource,
  members: readonly Lockable[],
  options: AcquireOptions,
  inside: Inside | undefined,
  atOnce: boolean,
): Promise<BaseHold | undefined> {
  const { scheduler, held } = round;

  /** Keeps the next `count` members up to the first that is not granted, and returns how many that is. */
  const takeNext = async (count: number, changes: Partial<AcquireOptions>): Promise<number> => {
    const locks = members.slice(held.length, held.length + count);
    const outcomes = await round.takeEach(locks, { ...options, until: options.startedAt, ...changes }, inside);
    const gap = outcomes.findIndex(({ hold }) => !hold);
    const taken = gap < 0 ? locks.length : gap;
    for (let index = 0; index < taken; index++) held.push(outcomes[index]?.hold as BaseHold);
    if (gap < 0) return taken;
    const surplus = outcomes.slice(gap).map(({ hold }) => hold?.discard());
    const failure = outcomes.find((outcome) => 'error' in outcome);
    if (failure) throw failure.error;
    await NativePromise.all(surplus);
    return taken;
  };

  const whole = (): GroupHold => {
    const lapsed = held.find((part) => !part.isValid());
    if (lapsed) throw lapsed.loss ?? new NotHeldError(lapsed.name);
    return new GroupHold(lock, held);
  };

  const takeInOrder = async (patience: number, deadline: number): Promise<BaseHold | undefined> => {
    let until = deadline;
    let sweep = SMALLEST_SWEEP;
    while (held.length < members.length) {
      if ((await takeNext(1, { startedAt: scheduler.now(), until, renewed: true })) === 0) return undefined;
      if (held.length === 1) until = Math.min(until, scheduler.now() + patience * (1 + scheduler.clock.random()));
      // Most of a large set is usually free, and a round trip for each member would take too long.
      for (let wanted = 0, taken = 0; taken === wanted && members.length - held.length >= SMALLEST_SWEEP; ) {
        wanted = Math.min(sweep, members.length - held.length);
        taken = await takeNext(wanted, { renewed: true });
        sweep = 2 * taken + SMALLEST_SWEEP;
      }
    }
    const hold = whole();
    if (!options.renewed) {
      hold.stopRenewing();
      await hold.extend(options.lease);
    }
    return hold;
  };

  const takeAtOnce = async (): Promise<BaseHold | undefined> => {
    const taken = await takeNext(members.length, { group: round });
    if (taken === members.length) return whole();
    // Members on several servers can be split between attempts that start together, and then none would win.
    const until = scheduler.now() + TIE_BREAK;
    return taken > 0 && options.until < until ? await takeInOrder(TIE_BREAK, until) : undefined;
  };

  try {
    const patience = FIRST_PATIENCE * 2 ** Math.max(round.number - 2, 0);
    const hold = await (atOnce ? takeAtOnce() : takeInOrder(patience, options.until));
    if (!hold) await NativePromise.all(held.map((part) => part.discard()));
    return hold;
  } catch (error) {
    // Not awaited: where Redis is silent, that would double the caller's wait.
    for (const part of held) part.discard();
    throw error;
  }
}
