/** The unit of a duration, as in Java. */
export const TimeUnit = Object.freeze({
  NANOSECONDS: 'NANOSECONDS',
  MICROSECONDS: 'MICROSECONDS',
  MILLISECONDS: 'MILLISECONDS',
  SECONDS: 'SECONDS',
  MINUTES: 'MINUTES',
  HOURS: 'HOURS',
  DAYS: 'DAYS',
});

/** One of the values of `TimeUnit`. */
export type TimeUnit = keyof typeof TimeUnit;
