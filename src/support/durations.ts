import { checkNumber, checkPositive } from './checks.js';
import { describe } from './describe.js';

/** The unit of a duration, as in Java. */
export const TimeUnit = Object.freeze({
  /** A millionth of a millisecond. */
  NANOSECONDS: 'NANOSECONDS',
  /** A thousandth of a millisecond. */
  MICROSECONDS: 'MICROSECONDS',
  /** The default. */
  MILLISECONDS: 'MILLISECONDS',
  /** 1 000 ms. */
  SECONDS: 'SECONDS',
  /** 60 seconds. */
  MINUTES: 'MINUTES',
  /** 60 minutes. */
  HOURS: 'HOURS',
  /** 24 hours. */
  DAYS: 'DAYS',
});

/** One of the values of `TimeUnit`. */
export type TimeUnit = keyof typeof TimeUnit;

const NANOSECONDS_IN: Record<TimeUnit, number> = {
  NANOSECONDS: 1,
  MICROSECONDS: 1e3,
  MILLISECONDS: 1e6,
  SECONDS: 1e9,
  MINUTES: 60e9,
  HOURS: 3600e9,
  DAYS: 86_400e9,
};

export function inMilliseconds(amount: number, unit: unknown): number {
  if (unit === undefined) return amount;
  if (isUnit(unit)) return Math.round(amount * NANOSECONDS_IN[unit.toUpperCase() as TimeUnit]) / 1e6;
  throw new TypeError(`unit must be a TimeUnit (${Object.keys(TimeUnit).join(', ')}), not ${describe(unit)}.`);
}

export function isUnit(value: unknown): value is string {
  return typeof value === 'string' && Object.hasOwn(TimeUnit, value.toUpperCase());
}

/** The arguments of `extend`. */
export function readExtension(lease: unknown, unit: unknown): number {
  return checkPositive(inMilliseconds(checkNumber(lease, 'lease'), unit), 'lease');
}
