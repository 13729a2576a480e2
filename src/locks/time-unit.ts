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
