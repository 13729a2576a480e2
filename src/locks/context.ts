import type { Engine } from '../engine/engine.js';

/** What a lock object has of its client. */
export interface Context {
  readonly engine: Engine;
  /** The default for its locks. */
  readonly reentrant: boolean;
  /** Makes sure that flows are followed from now until the client closes. */
  trackFlows(): void;
}
