import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Resolves once `condition` holds. */
export async function until(condition, timeout = 10_000) {
  const start = performance.now();
  while (!(await condition())) {
    const waited = performance.now() - start;
    if (waited > timeout) throw new Error(`Still false after ${timeout} ms: ${condition}`);
    // Less often the longer it takes, because many tests poll at once.
    await sleep(Math.min(10 + waited / 10, 60));
  }
}

/** Resolves to the signal's reason once it has aborted. */
export async function abortOf(signal) {
  if (!signal.aborted) await once(signal, 'abort');
  return signal.reason;
}

/** Resolves to what `promise` rejects with, and rejects if it resolves. */
export function failureOf(promise) {
  return promise.then(
    (value) => {
      throw new Error(`Expected a rejection, got ${String(value)}`);
    },
    (error) => error,
  );
}

/** Makes the state of `promise` readable: `.settled`, and `.done` for the result. */
export function watch(promise) {
  const state = { settled: false, done: promise };
  const settle = () => {
    state.settled = true;
  };
  promise.then(settle, settle);
  return state;
}

/** A promise that the test resolves itself, with `open(value)`. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** Keeps the event loop from turning, as a long computation or a garbage collection would. */
export function stall(duration) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, duration);
}

/** Starts `task(index)` `count` times side by side. */
export function inParallel(count, task) {
  return Promise.all(Array.from({ length: count }, (_, index) => task(index)));
}
