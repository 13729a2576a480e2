import type { Wish } from '../ownership/attempt.js';
import { checkNumber, checkOptions, checkPositive } from '../support/checks.js';
import { describe } from '../support/describe.js';
import { NEVER } from '../support/time.js';
import type { AcquireOptions, WaitOptions } from './lock.js';
import { TimeUnit } from './time-unit.js';

/** A shorter lease would be over before its reply had arrived. */
const SHORTEST_LEASE = 20;

const NANOSECONDS_IN: Record<TimeUnit, number> = {
  NANOSECONDS: 1,
  MICROSECONDS: 1e3,
  MILLISECONDS: 1e6,
  SECONDS: 1e9,
  MINUTES: 60e9,
  HOURS: 3600e9,
  DAYS: 86_400e9,
};

const FOREVER: Wish = { wait: NEVER, lease: 0, signal: undefined };

/** The arguments of `tryLock`. */
export function readTryLock(wait: unknown, lease: unknown, unit: unknown): Wish {
  if (typeof wait === 'object') return readOptions(alone(wait, lease), 0);
  if (unit === undefined && isUnit(lease)) return readWish(wait ?? 0, undefined, lease, undefined);
  return readWish(wait ?? 0, lease, unit, undefined);
}

/** The arguments of `lock`. */
export function readLock(lease: unknown, unit: unknown): Wish {
  if (typeof lease === 'object') return readOptions(alone(lease, unit), NEVER);
  return lease === undefined && unit === undefined ? FOREVER : readWish(NEVER, lease, unit, undefined);
}

/** The arguments of a latch's or a condition's `await`. */
export function readAwait(wait: unknown, unit: unknown): Wish {
  if (typeof wait !== 'object') return readWish(wait ?? NEVER, undefined, unit, undefined);
  return readOptions(checkOptions(alone(wait, unit) as WaitOptions, ['wait', 'signal']), NEVER);
}

export function readOptions(options: unknown, defaultWait: number): Wish {
  const { wait = defaultWait, lease, signal } = checkOptions(options as AcquireOptions, ['wait', 'lease', 'signal']);
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw new TypeError(`signal must be an AbortSignal, not ${describe(signal)}.`);
  }
  return readWish(wait, lease, undefined, signal);
}

/** A negative wait is no wait, as in Java, so that the rest of a deadline can be passed as it is. */
export function readWait(wait: unknown, unit?: unknown): number {
  return Math.max(0, Math.ceil(inMilliseconds(checkNumber(wait, 'wait'), unit)));
}

function readWish(wait: unknown, lease: unknown, unit: unknown, signal: AbortSignal | undefined): Wish {
  return { wait: readWait(wait, unit), lease: readLease(lease, unit), signal };
}

function readLease(lease: unknown, unit: unknown): number {
  if (lease === undefined || lease === 0 || lease === -1) return 0;
  const duration = inMilliseconds(checkNumber(lease, 'lease'), unit);
  if (duration === NEVER)
    throw new RangeError('lease must be finite. Leave it out to hold the lock until it is released.');
  return Math.max(checkPositive(duration, 'lease'), SHORTEST_LEASE);
}

function inMilliseconds(amount: number, unit: unknown): number {
  if (unit === undefined) return amount;
  if (isUnit(unit)) return Math.round(amount * NANOSECONDS_IN[unit.toUpperCase() as TimeUnit]) / 1e6;
  throw new TypeError(`unit must be a TimeUnit (${Object.keys(TimeUnit).join(', ')}), not ${describe(unit)}.`);
}

function isUnit(value: unknown): value is string {
  return typeof value === 'string' && Object.hasOwn(TimeUnit, value.toUpperCase());
}

function alone(options: unknown, next: unknown): unknown {
  if (next === undefined) return options;
  throw new TypeError(`Nothing may follow the options, but ${describe(next)} does. Put wait and lease inside them.`);
}
