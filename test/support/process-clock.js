// Lets a test move the monotonic clock of its whole process. The package keeps the function that it finds when it
// loads, so import this first, in `vi.hoisted`, and from a file that has a process of its own (see vitest.config.js).
const realNow = performance.now.bind(performance);
let read = realNow;
performance.now = () => read();

export const processClock = {
  /** From now on it reads `duration` ms ahead. */
  setAhead(duration) {
    read = () => realNow() + duration;
  },
  stop() {
    const time = read();
    read = () => time;
  },
  restore() {
    read = realNow;
  },
};
