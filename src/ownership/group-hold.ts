import type { Cancellable } from '../core/acquire.js';
import { LockLostError } from '../errors.js';
import { limitArguments } from '../support/checks.js';
import { addTo } from '../support/list.js';
import { quorum } from '../support/promises.js';
import type { Held } from './context/held.js';
import { BaseHold, type HoldParent, type HoldSource } from './hold.js';

/** A hold made of holds on other locks. It stands while `needed` of them do. */
export class GroupHold extends BaseHold implements HoldParent {
  private partsByName: Map<string, BaseHold[]> | undefined = undefined;
  private endedParts: Set<BaseHold> | undefined = undefined;
  /** Those that have ended or been told to stop. */
  private failingParts: Set<BaseHold> | undefined = undefined;

  constructor(
    lock: HoldSource,
    private readonly parts: BaseHold[],
    private readonly needed = parts.length,
    /** Requests for further parts that are still under way. */
    private readonly stragglers?: Cancellable,
  ) {
    super(lock);
    for (const part of parts) part.attachTo(this);
  }

  get abandoned(): boolean {
    return this.parent?.abandoned ?? false;
  }

  add(part: BaseHold): void {
    part.attachTo(this);
    this.parts.push(part);
    this.partsByName = undefined;
  }

  isValid(): boolean {
    let valid = 0;
    for (const part of this.parts) if (!this.ended && part.isValid()) valid++;
    return valid >= this.needed && !this.ended;
  }

  override collect(name: string, holds: Held[]): void {
    // A group is looked up by its first name.
    if (name === this.lock.names[0]) holds.push(this);
    if (!this.partsByName) {
      this.partsByName = new Map();
      for (const part of this.parts) for (const each of part.lock.names) addTo(this.partsByName, each, part);
    }
    for (const part of this.partsByName.get(name) ?? []) part.collect(name, holds);
  }

  stopRenewing(): void {
    this.stragglers?.cancel();
    for (const part of this.parts) part.stopRenewing();
  }

  holdEnded(part: BaseHold): void {
    if (this.ended) return;
    this.endedParts ??= new Set();
    if (this.standsWithout(this.endedParts.add(part))) {
      if (part.loss) this.holdAborted(part, part.loss);
      return;
    }
    // The other parts may still guard running code, so they are not released, but neither may they last for ever.
    this.stopRenewing();
    this.lose(part.loss ?? new LockLostError(part.name, 'it was unlocked apart from the lock that it is a member of'));
  }

  holdAborted(part: BaseHold, reason: Error): void {
    this.failingParts ??= new Set();
    if (!this.standsWithout(this.failingParts.add(part))) this.abort(reason);
  }

  protected async prolong(lease: number): Promise<void> {
    if (this.loss) throw this.loss;
    const extensions = this.parts.map((part) => part.extend(lease));
    await quorum(extensions, this.needed);
  }

  protected async giveUp(unused: boolean): Promise<void> {
    this.markReleased();
    this.stragglers?.cancel();
    const releases = this.parts.map((part) => (unused ? part.discard() : part.end()));
    await quorum(releases, this.needed).catch((error: unknown) => {
      throw this.loss ?? error;
    });
    if (this.loss) throw this.loss;
  }

  private standsWithout(parts: ReadonlySet<BaseHold>): boolean {
    return this.parts.length - parts.size >= this.needed;
  }
}

limitArguments(GroupHold, {}, { isValid: 0 });
