export interface Abortable {
  cancel(reason: unknown): void;
}

/** One listener serves all of a signal's waiters: Node warns at eleven, and adding each takes longer than the last. */
const watches = new WeakMap<AbortSignal, { readonly waiters: Set<Abortable>; listener(): void }>();

/** A polyfill's signal may have no reason. */
export function reasonOf(signal: AbortSignal): unknown {
  return signal.reason === undefined ? new DOMException('This operation was aborted', 'AbortError') : signal.reason;
}

export function cancelOnAbort(signal: AbortSignal, waiter: Abortable): void {
  let watch = watches.get(signal);
  if (!watch) {
    const waiters = new Set<Abortable>();
    const listener = (): void => {
      for (const each of waiters) each.cancel(reasonOf(signal));
    };
    watch = { waiters, listener };
    watches.set(signal, watch);
  }
  if (watch.waiters.size === 0) signal.addEventListener('abort', watch.listener);
  watch.waiters.add(waiter);
}

export function stopWatching(signal: AbortSignal, waiter: Abortable): void {
  const watch = watches.get(signal);
  if (watch?.waiters.delete(waiter) && watch.waiters.size === 0) signal.removeEventListener('abort', watch.listener);
}
