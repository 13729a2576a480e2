import { LockLostError } from '../errors.js';
import type { Abortable } from '../support/abort.js';
import { quorum } from '../support/quorum.js';
import { BaseHold, type Whole } from './hold.js';
import type { Lockable } from './lockable.js';

/** A hold made of holds on other locks. It stands while `needed` of them do. */
export class GroupHold extends BaseHold implements Whole {
  /** Requests for further parts that are still under way. */
  stragglers: Abortable | undefined = undefined;
  private partsByKey: Map<string, BaseHold[]> | undefined = undefined;
  private endedParts: Set<BaseHold> | undefined = undefined;
  /** Those that have ended or been told to stop. */
  private failingParts: Set<BaseHold> | undefined = undefined;

  constructor(
    lock: Lockable,
    private readonly parts: BaseHold[],
    private readonly needed = parts.length,
  ) {
    super(lock);
    for (const part of parts) part.whole = this;
  }

  add(part: BaseHold): void {
    part.whole = this;
    this.parts.push(part);
    this.partsByKey = undefined;
  }

  isValid(): boolean {
    let valid = 0;
    for (const part of this.parts) if (!this.ended && part.isValid()) valid++;
    return valid >= this.needed && !this.ended;
  }

  find(key: string, test: (hold: BaseHold) => boolean): BaseHold | undefined {
    if (key === '' && test(this)) return this;
    if (!this.partsByKey) {
      this.partsByKey = new Map();
      for (const part of this.parts) {
        const sameKey = this.partsByKey.get(part.lock.key);
        if (sameKey) sameKey.push(part);
        else this.partsByKey.set(part.lock.key, [part]);
      }
    }
    // A part with no key is a group itself.
    for (const part of [...this.partsOn(key), ...(key === '' ? [] : this.partsOn(''))]) {
      const found = part.find(key, test);
      if (found) return found;
    }
    return undefined;
  }

  stopRenewing(): void {
    this.stragglers?.cancel(undefined);
    for (const part of this.parts) part.stopRenewing();
  }

  partEnded(part: BaseHold): void {
    if (this.ended) return;
    this.endedParts ??= new Set();
    if (this.standsWithout(this.endedParts.add(part))) {
      if (part.loss) this.partAborted(part, part.loss);
      return;
    }
    // The other parts may still guard running code, so they are not released, but neither may they last for ever.
    this.stopRenewing();
    this.lose(part.loss ?? new LockLostError(part.name, 'it was unlocked apart from the lock that it is a member of'));
  }

  partAborted(part: BaseHold, reason: Error): void {
    this.failingParts ??= new Set();
    if (!this.standsWithout(this.failingParts.add(part))) this.abort(reason);
  }

  override discard(): Promise<void> {
    if (this.released) return super.discard();
    this.markReleased();
    this.stragglers?.cancel(undefined);
    return quorum(
      this.parts.map((part) => part.discard()),
      this.needed,
    ).then(() => {});
  }

  protected async prolong(lease: number): Promise<void> {
    if (this.loss) throw this.loss;
    await quorum(
      this.parts.map((part) => part.extend(lease)),
      this.needed,
    );
  }

  protected async giveUp(): Promise<void> {
    this.markReleased();
    this.stragglers?.cancel(undefined);
    await quorum(
      this.parts.map((part) => part.release()),
      this.needed,
    ).catch((error: unknown) => {
      throw this.loss ?? error;
    });
    if (this.loss) throw this.loss;
  }

  private standsWithout(parts: ReadonlySet<BaseHold>): boolean {
    return this.parts.length - parts.size >= this.needed;
  }

  private partsOn(key: string): BaseHold[] {
    return this.partsByKey?.get(key) ?? [];
  }
}
