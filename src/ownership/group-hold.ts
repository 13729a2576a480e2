import { LockLostError } from '../errors.js';
import { BaseHold } from './hold.js';
import type { Lockable } from './lockable.js';

/** A hold made of holds on other locks. It stands while all of them do. */
export class GroupHold extends BaseHold {
  private partsByKey: Map<string, BaseHold[]> | undefined = undefined;

  constructor(
    lock: Lockable,
    private readonly parts: readonly BaseHold[],
  ) {
    super(lock);
    for (const part of parts) part.whole = this;
  }

  isValid(): boolean {
    return !this.ended && this.parts.every((part) => part.isValid());
  }

  find(key: string, test: (hold: BaseHold) => boolean): BaseHold | undefined {
    if (key === '') return test(this) ? this : undefined;
    if (!this.partsByKey) {
      this.partsByKey = new Map();
      for (const part of this.parts) this.partsByKey.set(part.lock.key, [...this.partsOn(part.lock.key), part]);
    }
    return this.partsOn(key).find(test);
  }

  stopRenewing(): void {
    for (const part of this.parts) part.stopRenewing();
  }

  partEnded(part: BaseHold): void {
    if (this.ended) return;
    // The other parts may still guard running code, so they are not released, but neither may they last for ever.
    this.stopRenewing();
    this.lose(part.loss ?? new LockLostError(part.name, 'it was unlocked apart from its multi-lock'));
  }

  protected async prolong(lease: number): Promise<void> {
    if (this.loss) throw this.loss;
    await Promise.all(this.parts.map((part) => part.extend(lease)));
  }

  protected async giveUp(): Promise<void> {
    this.markReleased();
    const results = await Promise.allSettled(this.parts.map((part) => part.release()));
    const failure = this.loss ?? results.find((result) => result.status === 'rejected')?.reason;
    if (failure) throw failure;
  }

  private partsOn(key: string): BaseHold[] {
    return this.partsByKey?.get(key) ?? [];
  }
}
