import type { Mode } from '../backends/redis/asks.js';

export { AT_LATCH, EXCLUSIVE, type Mode, SHARED, SPINNING } from '../backends/redis/asks.js';

/** What a lock object asks for, the same on every call. */
export interface Claim {
  readonly name: string;
  readonly key: string;
  readonly mode: Mode;
  /** Strict arrival order at Redis. Otherwise tasks of one client may pass the lock among themselves. */
  readonly fair: boolean;
}

/** What one call asks for. */
export interface Terms {
  readonly startedAt: number;
  /** When the wait ends, on the monotonic clock. */
  readonly until: number;
  /** 0 stands for the client's `watchdogTimeout`. */
  readonly lease: number;
  readonly renewed: boolean;
  /** Attempts that do not wait and share a group are granted all or none where one script can reach them. */
  readonly group?: object;
}

/** Where the outcome of a request goes. Exactly one of these is called, unless the request is cancelled. */
export interface Taker<Prize> {
  granted(prize: Prize): void;
  refused(): void;
  failed(error: unknown): void;
}

/** 1 % for clocks that run at different rates, and the rest so that a late timer still comes before the expiry. */
export function marginOf(lease: number): number {
  return lease / 100 + Math.min(lease / 10, 20) + 1;
}

/** The local time until which a lease that began after `sentAt` surely lasts. */
export function deadlineOf(sentAt: number, lease: number): number {
  return sentAt + lease - marginOf(lease);
}
