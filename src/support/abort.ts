const watchers = new WeakMap<AbortSignal, Set<Abortable>>();

export interface Abortable {
  cancel(reason: unknown): void;
}

/**
 * Cancels `target` when `signal` aborts, until it is deleted from the returned set. One listener serves them
 * all: Node warns at eleven listeners, and adding each takes longer than the last.
 */
export function cancelOnAbort(signal: AbortSignal, target: Abortable): Set<Abortable> {
  const known = watchers.get(signal);
  if (known) return known.add(target);
  const targets = new Set([target]);
  watchers.set(signal, targets);
  const cancelAll = (): void => {
    for (const each of targets) each.cancel(signal.reason);
  };
  signal.addEventListener('abort', cancelAll, { once: true });
  return targets;
}
