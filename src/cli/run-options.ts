import type { Options } from './arguments.js';
import { parseDuration } from './duration.js';
import { usageError } from './exit.js';
import { quoteArgument } from './text.js';

/** The library's least `watchdogTimeout`. */
const SHORTEST_LEASE = 50;

/** How `run` takes its lock and stops its command. Durations are in ms. */
export interface RunPlan {
  readonly wait: number;
  readonly lease: number;
  readonly killAfter: number;
  readonly fair: boolean;
  readonly read: boolean;
  /** The size of the semaphore, if it is one. */
  readonly permits: number | undefined;
}

export function readRunOptions(options: Options): RunPlan {
  const { fair = false, read = false, permits } = options;
  if ([fair, read, permits !== undefined].filter(Boolean).length > 1) {
    throw usageError('Choose one of --fair, --read and --permits.');
  }
  if (permits !== undefined && !/^[1-9]\d*$/.test(permits)) {
    throw usageError(`--permits ${quoteArgument(permits)} is not a whole number of at least 1.`);
  }
  const lease = parseDuration(options.lease ?? '30s', '--lease');
  if (lease < SHORTEST_LEASE) throw usageError(`--lease must be at least ${SHORTEST_LEASE}ms.`);
  return {
    wait: options.wait === undefined ? Number.POSITIVE_INFINITY : parseDuration(options.wait, '--wait'),
    lease,
    killAfter: parseDuration(options['kill-after'] ?? '5s', '--kill-after'),
    fair,
    read,
    permits: permits === undefined ? undefined : Number(permits),
  };
}
