import { performance } from 'node:perf_hooks';

/** Milliseconds on the monotonic clock. The wall clock is used for nothing. */
export const now: () => number = performance.now.bind(performance);

export const NEVER = Number.POSITIVE_INFINITY;
