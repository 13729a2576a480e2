import { AT_LATCH, type Claim, EXCLUSIVE, type Mode, SHARED, SPINNING } from '../engine/claim.js';
import { checkFlag, checkName, checkOptions } from '../support/checks.js';
import type { Context } from './context.js';
import { Latch } from './latch.js';
import type { LockOptions } from './lock.js';
import { OwnedLock } from './owned-lock.js';
import { LockPair } from './read-write-lock.js';
import { PermitPool } from './semaphore.js';
import { SingleLock } from './single-lock.js';

// From a factory's arguments to a lock object.

const OPTIONS = ['reentrant', 'fenced', 'owner'] as const;

function claimOf({ engine }: Context, given: string, mode: Mode, fair: boolean): Claim {
  const name = checkName(given);
  const { layout } = engine.store;
  return { name, key: mode.polled ? layout.plainKeyOf(name) : layout.keyOf(name), mode, fair };
}

export function queuedLock(context: Context, name: string, fair: boolean, options?: LockOptions): SingleLock {
  return singleLock(context, name, EXCLUSIVE, fair, checkOptions(options, OPTIONS));
}

export function spinLock(context: Context, name: string, options?: Omit<LockOptions, 'fenced'>): SingleLock {
  refuseWithJava(context, 'spin lock');
  return singleLock(context, name, SPINNING, true, checkOptions(options, ['reentrant', 'owner']));
}

export function lockPair(context: Context, name: string, options?: LockOptions): LockPair {
  const checked = checkOptions(options, OPTIONS);
  return new LockPair((pair, reads) => singleLock(context, name, reads ? SHARED : EXCLUSIVE, true, checked, pair));
}

export function semaphore(context: Context, name: string, permits: number): PermitPool {
  refuseWithJava(context, 'semaphore');
  return new PermitPool(context.engine, claimOf(context, name, EXCLUSIVE, true), permits);
}

export function latch(context: Context, name: string): Latch {
  refuseWithJava(context, 'latch');
  return new Latch(context.engine, claimOf(context, name, AT_LATCH, true));
}

function refuseWithJava({ engine }: Context, type: string): void {
  if (!engine.settings.redisson) return;
  throw new TypeError(
    `A ${type} cannot be shared with Redisson, which stores it differently. For Node alone, use a client without the redisson option.`,
  );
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
  const java = context.engine.settings.redisson ? (pair ? 'pair' : fair ? 'fair' : 'plain') : undefined;
  const claim = claimOf(context, name, fenced || owner || java ? base.with({ fenced, owner, java }) : base, fair);
  return owner ? new OwnedLock(context, claim, reentrant, pair) : new SingleLock(context, claim, reentrant, pair);
}
