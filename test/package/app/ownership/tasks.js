import assert from 'node:assert/strict';

/** A library can replace the global `Promise`, but not the one that async functions return. */
export const NativePromise = (async () => {})().constructor;

/** A promise that the scenario resolves itself, with `open()`. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A balance that loses a deposit whenever two overlap. */
export function account() {
  let balance = 0;
  return {
    async deposit() {
      const before = balance;
      await new Promise((resolve) => setTimeout(resolve, 20));
      balance = before + 1;
    },
    assertDeposits: (count) => assert.equal(balance, count, 'two tasks were inside the lock'),
  };
}

/** Redisson's usual pattern. */
export async function guarded(lock, work) {
  await lock.lock();
  try {
    return await work();
  } finally {
    await lock.unlock();
  }
}

/** Starts a task that stays inside `holdDuring` until `leave()` is called, which resolves when it has left. */
export async function occupy(holdDuring) {
  const [entered, finished] = [gate(), gate()];
  const task = holdDuring(async () => {
    entered.open();
    await finished.opened;
  });
  await Promise.race([entered.opened, task]);
  return async function leave() {
    finished.open();
    await task;
  };
}
