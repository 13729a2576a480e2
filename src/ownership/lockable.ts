import type { Taker, Terms } from '../engine/claim.js';
import type { Engine } from '../engine/engine.js';
import type { Abortable } from '../support/abort.js';
import type { List } from '../support/list.js';
import type { Frame } from './frame.js';
import type { BaseHold } from './hold.js';

export const SHARED_BY_FLOWS = -1;

export interface HoldTaker extends Taker<BaseHold> {
  /** The request waits as a rival of `own`, a hold of its own flow. */
  rivals(own: BaseHold): void;
}

/** What ownership needs to know of a lock object. */
export interface Lockable {
  readonly name: string;
  readonly engine: Engine;
  /** The Redis key of a single lock; empty for a lock made of others, and for permits. */
  readonly key: string;
  /** The holds taken through this object and not yet unlocked, oldest first. */
  readonly open: List<BaseHold>;
  /** The one trail of attempts that has used this object: 0 before the first, or `SHARED_BY_FLOWS`. */
  trail: number;
  /** Whether both stand for the same lock and side on the same client. */
  sameAs(other: Lockable): boolean;
  /** Acquires for the flow of `frame`. It may answer before it returns. */
  take(terms: Terms, frame: Frame | undefined, taker: HoldTaker): Abortable | undefined;
}
