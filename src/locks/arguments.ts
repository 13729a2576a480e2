import type { Arguments } from '../ownership/attempt.js';
import { checkFunction, checkNumber, checkOptions, checkPositive, isSignal, refuseSurplus } from '../support/checks.js';
import { describe } from '../support/describe.js';
import { inMilliseconds, isUnit } from '../support/durations.js';
import { NEVER } from '../support/time.js';

/** A shorter lease would be over before its reply had arrived. */
const SHORTEST_LEASE = 20;

const FOREVER: Arguments = { wait: NEVER, lease: 0, signal: undefined };

type Given = readonly unknown[];
type Options = Partial<Record<keyof Arguments, unknown>> | undefined;

export function readTryLock([wait, lease, unit, ...surplus]: Given): Arguments {
  refuseSurplus('tryLock', surplus);
  if (typeof wait === 'object') return readOptions(alone(alone(wait, lease), unit), 0);
  if (unit === undefined && isUnit(lease)) return read(wait ?? 0, undefined, lease, undefined);
  return read(wait ?? 0, lease, unit, undefined);
}

export function readLock(given: Given): Arguments {
  if (given.length === 0) return FOREVER;
  const [lease, unit, ...surplus] = given;
  refuseSurplus('lock', surplus);
  return typeof lease === 'object' ? readOptions(alone(lease, unit), NEVER) : read(NEVER, lease, unit, undefined);
}

export function readWithLock(given: Given): Arguments {
  if (given.length === 1 && typeof given[0] === 'function') return FOREVER;
  const [fn, options, ...surplus] = given;
  checkFunction(fn);
  refuseSurplus('withLock', surplus);
  return readOptions(options, NEVER);
}

/** The arguments of a latch's or a condition's `await`. */
export function readAwait(wait: unknown, unit: unknown): Arguments {
  if (typeof wait !== 'object') return read(wait ?? NEVER, undefined, unit, undefined);
  return readOptions(checkOptions(alone(wait, unit) as Options, ['wait', 'signal']), NEVER);
}

export function readOptions(options: unknown, defaultWait: number): Arguments {
  const { wait = defaultWait, lease, signal } = checkOptions(options as Options, ['wait', 'lease', 'signal']);
  if (signal !== undefined && !isSignal(signal)) {
    throw new TypeError(`signal must be an AbortSignal, not ${describe(signal)}.`);
  }
  return read(wait, lease, undefined, signal);
}

/** A negative wait is no wait, as in Java, so that the rest of a deadline can be passed as it is. */
export function readWait(wait: unknown, unit?: unknown): number {
  return Math.max(0, Math.ceil(inMilliseconds(checkNumber(wait, 'wait'), unit)));
}

function read(wait: unknown, lease: unknown, unit: unknown, signal: AbortSignal | undefined): Arguments {
  return { wait: readWait(wait, unit), lease: readLease(lease, unit), signal };
}

function readLease(lease: unknown, unit: unknown): number {
  if (lease === undefined || lease === 0 || lease === -1) return 0;
  const duration = inMilliseconds(checkNumber(lease, 'lease'), unit);
  if (duration === NEVER)
    throw new RangeError('lease must be finite. Leave it out to hold the lock until it is released.');
  return Math.max(checkPositive(duration, 'lease'), SHORTEST_LEASE);
}

function alone(options: unknown, next: unknown): unknown {
  if (next === undefined) return options;
  throw new TypeError(`Nothing may follow the options, but ${describe(next)} does. Put wait and lease inside them.`);
}
