import type { Taker } from '../engine/claim.js';
import type { Grant } from '../engine/grant.js';
import type { HoldMode } from '../events.js';
import { now } from '../support/time.js';
import type { HoldTaker, Lockable } from './lockable.js';
import { NamedTenure } from './named-tenure.js';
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
    this.taker.granted((grant.named ? new NamedTenure(lock, grant, mode) : new Tenure(lock, grant, mode)).first());
    reportAcquired(lock, mode, this.startedAt);
  }

  refused(): void {
    this.taker.refused();
  }

  failed(error: unknown): void {
    this.taker.failed(error);
  }
}

export function reportAcquired({ engine: { reporter }, name }: Lockable, mode: HoldMode, startedAt: number): void {
  if (reporter.wants('acquired')) reporter.report('acquired', { name, mode, waited: now() - startedAt });
}
