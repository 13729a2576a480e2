// For the probes that measure what a held lock costs the rest of its process.

/** A client switches the promise hooks off once nothing has been held or awaited for 5 s. This leaves a margin. */
export const HOOKS_OFF_AFTER = 11_000;

/** Each runs `work` while it holds `lock`, and resolves to its result. */
export const waysToHold = {
  async 'lock()'(lock, work) {
    await lock.lock();
    try {
      return await work();
    } finally {
      await lock.unlock();
    }
  },
  withLock: (lock, work) => lock.withLock(work),
};
