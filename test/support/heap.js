/** The bytes that are still reachable. Needs `--expose-gc`. */
export function heapUsed() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}
