import type { Core } from '../core/core.js';
import type { Monitor } from '../ownership/monitor.js';

/** What a lock object has of its client. */
export interface Context {
  readonly core: Core;
  readonly monitor: Monitor;
  /** The default for its locks. */
  readonly reentrant: boolean;
  /** False for spin locks, whose backend can only be tried again and again. */
  readonly queues: boolean;
}
