import { type Claim, EXCLUSIVE, type Mode, SHARED, SPINNING } from '../engine/claim.js';
import { checkFlag, checkName, checkOptions } from '../support/checks.js';
import type { Context } from './context.js';
import type { LockOptions } from './lock.js';
import { OwnedLock } from './owned-lock.js';
import { LockPair } from './read-write-lock.js';
import { SingleLock } from './single-lock.js';

// From a factory's arguments to a lock object.

const OPTIONS = ['reentrant', 'fenced', 'owner'] as const;

export function claimOf({ engine: { store } }: Context, given: string, mode: Mode, fair: boolean): Claim {
  const name = checkName(given);
  return { name, key: mode.polled ? store.plainKeyOf(name) : store.keyOf(name), mode, fair };
}

export function queuedLock(context: Context, name: string, fair: boolean, options?: LockOptions): SingleLock {
  return singleLock(context, name, EXCLUSIVE, fair, checkOptions(options, OPTIONS));
}

export function spinLock(context: Context, name: string, options?: Omit<LockOptions, 'fenced'>): SingleLock {
  return singleLock(context, name, SPINNING, true, checkOptions(options, ['reentrant', 'owner']));
}

export function lockPair(context: Context, name: string, options?: LockOptions): LockPair {
  const checked = checkOptions(options, OPTIONS);
  return new LockPair((pair, reads) => singleLock(context, name, reads ? SHARED : EXCLUSIVE, true, checked, pair));
}

function singleLock(
  context: Context,
  name: string,
  base: Mode,
  fair: boolean,
  options: LockOptions,
  pair?: object,
): SingleLock {
  const reentrant = checkFlag(options.reentrant, 'reentrant') ?? context.reentrant;
  const fenced = (checkFlag(options.fenced, 'fenced') && base.exclusive) || undefined;
  const owner = options.owner === undefined ? undefined : checkName(options.owner, 'owner');
  const claim = claimOf(context, name, fenced || owner ? base.with({ fenced, owner }) : base, fair);
  return owner ? new OwnedLock(context, claim, reentrant, pair) : new SingleLock(context, claim, reentrant, pair);
}
