/** What one call asks for. Times are on the client's clock. */
export interface AcquireOptions {
  readonly startedAt: number;
  /** When the wait ends. At or before `startedAt`, it is one try. */
  readonly until: number;
  readonly lease: number;
  /** Whether the lease is renewed until the lock is released. */
  readonly renewed: boolean;
  /** Tries that share a group are granted all or none, where the backend can reach them in one step. */
  readonly group?: object;
}

/** Where the outcome of a request goes. Exactly one of these is called, unless the request is cancelled. */
export interface Callback<Value> {
  granted(value: Value): void;
  /** Someone else had the lock for the whole wait. */
  refused(): void;
  failed(error: unknown): void;
}

export interface Cancellable {
  cancel(): void;
}

/** 1 % for clocks that run at different rates, and the rest so that a late timer still comes before the expiry. */
export function marginOf(lease: number): number {
  return lease / 100 + Math.min(lease / 10, 20) + 1;
}
