import type { Taker } from '../engine/claim.js';
import type { Grant } from '../engine/grant.js';
import type { HoldMode } from '../events.js';
import { now } from '../support/time.js';
import type { LockHold } from './lock-hold.js';
import type { HoldTaker, Lockable } from './lockable.js';
import { Tenure } from './tenure.js';

/** Turns the engine's grant into a tenure, and gives the caller its first hold. */
export class FirstHold implements Taker<Grant> {
  constructor(
    private readonly lock: Lockable,
    private readonly mode: HoldMode,
    private readonly startedAt: number,
    private readonly taker: HoldTaker,
  ) {}

  granted(grant: Grant): void {
    const { lock, mode } = this;
    const { reporter } = lock.engine;
    this.taker.granted(new Tenure(lock, grant, mode).holds[0] as LockHold);
    if (reporter.wants('acquired'))
      reporter.report('acquired', { name: lock.name, mode, waited: now() - this.startedAt });
  }

  refused(): void {
    this.taker.refused();
  }

  failed(error: unknown): void {
    this.taker.failed(error);
  }
}
