// When each hold of one name began and ended. Merged across processes, it shows overlaps and idle time.
import { Histogram } from './histogram.js';

const CAPACITY = 2 ** 18;

/** Keeps the first `CAPACITY` holds in memory allocated beforehand, so that recording costs two stores. */
export class Timeline {
  #starts = new Float64Array(CAPACITY);
  #ends = new Float64Array(CAPACITY);
  #length = 0;

  record(start, end) {
    if (this.#length === CAPACITY) return;
    this.#starts[this.#length] = start;
    this.#ends[this.#length++] = end;
  }

  snapshot() {
    return { starts: this.#starts.slice(0, this.#length), ends: this.#ends.slice(0, this.#length) };
  }
}

export function compareTimelines(snapshots) {
  const sorted = (column) => Float64Array.from(snapshots.flatMap((snapshot) => [...snapshot[column]])).sort();
  const [starts, ends] = [sorted('starts'), sorted('ends')];
  // Past the end of a full timeline some holds are missing, and would pass for idle time.
  const full = snapshots.filter((snapshot) => snapshot.ends.length === CAPACITY);
  const completeUntil = Math.min(...full.map((snapshot) => snapshot.ends.at(-1)));

  const idle = new Histogram();
  let overlaps = 0;
  for (let index = 1; index < starts.length; index++) {
    const gap = starts[index] - ends[index - 1];
    if (gap < 0) overlaps++;
    else if (starts[index] <= completeUntil) idle.record(gap);
  }
  return { overlaps, medianIdle: idle.percentile(50) };
}
