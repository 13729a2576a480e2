/** Milliseconds on the machine's monotonic clock. Unlike `performance.now()`, it reads the same in every process. */
export function now() {
  const time = process.hrtime();
  return time[0] * 1e3 + time[1] / 1e6;
}
