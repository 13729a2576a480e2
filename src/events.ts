import type { LockSpec } from './core/backend.js';

/** How a lock is held. */
export type HoldMode = 'exclusive' | 'read' | 'permits';

export function modeOf({ kind, weight }: Pick<LockSpec, 'kind' | 'weight'>): HoldMode {
  return kind === 'semaphore' ? 'permits' : weight ? 'read' : 'exclusive';
}

/** A client's events. Re-entry raises none, and a multi-lock raises them for each member. */
export interface ClientEvents {
  /** A lock was taken, after `waited` ms. */
  acquired: [event: { name: string; mode: HoldMode; waited: number }];
  /** A lock was given up, after `held` ms. */
  released: [event: { name: string; mode: HoldMode; held: number }];
  /** A hold ended before it was released. */
  lost: [event: { name: string; mode: HoldMode; error: Error }];
  /** One hold of this client has kept another of its callers waiting for a whole `watchdogTimeout`. */
  stalled: [event: { name: string; waited: number }];
  /** Something failed in the background, with no caller to reject. It is safe not to listen. */
  error: [error: Error];
}

/** How the layers below the client raise its events. It never throws. */
export interface Reporter {
  /** Whether anyone has ever listened for `acquired` or `released`. Counting listeners would slow every hold. */
  timesHolds: boolean;
  report<Event extends keyof ClientEvents>(event: Event, ...args: ClientEvents[Event]): void;
}
