export interface Abortable {
  cancel(reason: unknown): void;
}

/** One listener serves all of a signal's waiters: Node warns at eleven, and adding each takes longer than the last. */
const waitersOf = new WeakMap<AbortSignal, Set<Abortable>>();

function cancelAll(this: AbortSignal): void {
  for (const waiter of waitersOf.get(this) ?? []) waiter.cancel(this.reason);
}

export function cancelOnAbort(signal: AbortSignal, waiter: Abortable): void {
  const waiters = waitersOf.get(signal) ?? new Set();
  if (waiters.size === 0) signal.addEventListener('abort', cancelAll);
  waitersOf.set(signal, waiters.add(waiter));
}

export function stopWatching(signal: AbortSignal, waiter: Abortable): void {
  const waiters = waitersOf.get(signal);
  if (waiters?.delete(waiter) && waiters.size === 0) signal.removeEventListener('abort', cancelAll);
}
