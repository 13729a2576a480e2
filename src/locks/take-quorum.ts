// Takes a majority of a RedLock's members. It never queues, because each server would choose its own winner.

import type { AcquireOptions } from '../core/acquire.js';
import type { Alarm } from '../core/scheduler.js';
import { NotHeldError } from '../errors.js';
import { GroupHold } from '../ownership/group-hold.js';
import type { BaseHold, HoldSource } from '../ownership/hold.js';
import type { Inside, Lockable } from '../ownership/lockable.js';
import { NativePromise } from '../support/promises.js';
import { type Outcome, Requests } from './requests.js';
import type { Round } from './rounds.js';

/** How long the rest may take once a majority has answered without settling the matter. */
export const PATIENCE = 50;

interface Quorum extends HoldSource {
  readonly members: readonly Lockable[];
  readonly needed: number;
  readonly commandTimeout: number;
}

/** One round, decided as soon as the answers allow. Members that are granted after a win join the hold. */
export function takeQuorum(
  round: Round,
  lock: Quorum,
  options: AcquireOptions,
  inside: Inside | undefined,
  /** How many rounds have had to wait for silent members. The patience grows, in case those are only slow. */
  undecided: { rounds: number },
): Promise<BaseHold | undefined> {
  const { scheduler } = round;
  const { members, needed } = lock;
  const spare = members.length - needed;
  const startedAt = scheduler.now();
  const errors: unknown[] = [];
  let held: BaseHold[] = [];
  let refusals = 0;
  let won: GroupHold | undefined;
  let timeUp: Alarm | undefined;

  const stands = (part: BaseHold): boolean => {
    if (part.isValid()) return true;
    errors.push(part.loss ?? new NotHeldError(part.name));
    part.discard();
    return false;
  };

  return round.waitFor((resolve, reject) => {
    const giveBack = (): Promise<unknown> => {
      if (timeUp) scheduler.clear(timeUp);
      requests.cancel();
      return NativePromise.all(held.splice(0).map((part) => part.discard()));
    };
    const concede = (): void => {
      if (!won) giveBack().then(() => resolve(undefined));
    };
    const count = (outcome: Outcome): void => {
      if (outcome.hold) held.push(outcome.hold);
      else if ('error' in outcome) errors.push(outcome.error);
      else refusals++;
      if (held.length >= needed) held = held.filter(stands);
      const majorityAnswered = held.length + refusals >= needed;
      if (held.length >= needed) {
        if (timeUp) scheduler.clear(timeUp);
        won = new GroupHold(lock, held, needed, requests);
        resolve(won);
      } else if (errors.length > spare) {
        giveBack();
        reject(errors[0]);
      } else if (refusals > spare || (majorityAnswered && refusals + errors.length > spare)) {
        concede();
      } else if (majorityAnswered && !timeUp) {
        const patience = Math.min(PATIENCE * 2 ** undecided.rounds++, lock.commandTimeout);
        timeUp = scheduler.pauseUntil(2 * scheduler.now() - startedAt + patience, concede);
      }
    };
    const requests = new Requests((outcome) => (won ? outcome.hold && won.add(outcome.hold) : count(outcome)));
    requests.send(members, { ...options, until: options.startedAt }, inside);
    return concede;
  });
}
