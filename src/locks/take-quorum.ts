// Takes a majority of a RedLock's members. It never queues, because each server would choose its own winner.

import type { AcquireOptions } from '../core/acquire.js';
import type { Alarm } from '../core/scheduler.js';
import { NotHeldError } from '../errors.js';
import { GroupHold } from '../ownership/group-hold.js';
import type { BaseHold, HoldSource } from '../ownership/hold.js';
import type { Inside, Lockable } from '../ownership/lockable.js';
import type { Monitor } from '../ownership/monitor.js';
import { NativePromise } from '../support/promises.js';
import { type Outcome, Requests } from './requests.js';
import type { Round } from './rounds.js';

/** How long the rest may take once a majority has answered without settling the matter. */
export const PATIENCE = 50;

/**
 * The clients whose server has outlasted a round's patience, until it answers. Rounds still ask them, but do not wait
 * for them: callers that kept their partial votes meanwhile would shut each other out. The value says whether a
 * request is being kept open, to show when the server answers again.
 */
const silent = new WeakMap<Monitor, boolean>();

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
  /** How many answers have come too late for their round. The patience grows, because those members are only slow. */
  late: { answers: number },
): Promise<BaseHold | undefined> {
  const { scheduler } = round;
  const { members, needed } = lock;
  const spare = members.length - needed;
  const startedAt = scheduler.now();
  const errors: unknown[] = [];
  const unanswered = new Set(members);
  let held: BaseHold[] = [];
  let refusals = 0;
  let won: GroupHold | undefined;
  let timeUp: Alarm | undefined;
  let outOfPatience = false;

  const awaited = (): number => [...unanswered].filter(({ monitor }) => !silent.has(monitor)).length;

  const stands = (part: BaseHold): boolean => {
    if (part.isValid()) return true;
    errors.push(part.loss ?? new NotHeldError(part.name));
    part.discard();
    return false;
  };

  return round.waitFor((resolve, reject) => {
    const giveBack = (): Promise<unknown> => {
      if (timeUp) scheduler.clear(timeUp);
      if (!outOfPatience) requests.cancel();
      return NativePromise.all(held.splice(0).map((part) => part.discard()));
    };
    const concede = (): void => {
      if (!won) giveBack().then(() => resolve(undefined));
    };
    const losePatience = (): void => {
      outOfPatience = true;
      for (const { monitor } of unanswered) if (timeUp || silent.has(monitor)) silent.set(monitor, true);
      concede();
    };
    const count = (outcome: Outcome): void => {
      if (outcome.hold) held.push(outcome.hold);
      else if ('error' in outcome) errors.push(outcome.error);
      else refusals++;
      if (held.length >= needed) held = held.filter(stands);
      // A re-entry is sure of its own members, however slow they are.
      const majorityAnswered = held.length + refusals >= (inside?.size ? members.length - errors.length : needed);
      if (held.length >= needed) {
        if (timeUp) scheduler.clear(timeUp);
        won = new GroupHold(lock, held, needed, requests);
        resolve(won);
      } else if (errors.length > spare || (inside?.size && errors.length > 0 && errors.length + refusals > spare)) {
        // The members that a holder lacks refuse its re-entry too, which does not mean that someone else has the lock.
        giveBack();
        reject(errors[0]);
      } else if (refusals > spare || (majorityAnswered && held.length + awaited() < needed)) {
        if ([...unanswered].some(({ monitor }) => silent.get(monitor) === false)) losePatience();
        else concede();
      } else if (majorityAnswered && !timeUp) {
        const patience = Math.min(PATIENCE * 2 ** late.answers, lock.commandTimeout);
        timeUp = scheduler.pauseUntil(2 * scheduler.now() - startedAt + patience, losePatience);
      }
    };
    const requests = new Requests((outcome, index) => {
      const member = members[index] as Lockable;
      const isAnswer = !('error' in outcome);
      unanswered.delete(member);
      if (isAnswer) silent.delete(member.monitor);
      else if (outOfPatience && silent.has(member.monitor)) silent.set(member.monitor, false);
      if (outOfPatience) {
        outcome.hold?.discard();
        if (isAnswer && timeUp) late.answers++;
      } else if (!won) count(outcome);
      else if (outcome.hold) won.add(outcome.hold);
    });
    requests.send(members, { ...options, until: options.startedAt }, inside);
    return concede;
  });
}
