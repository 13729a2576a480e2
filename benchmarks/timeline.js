// When each hold of one name began and ended. Merged across processes, it shows overlaps and idle time.
import { Histogram } from './histogram.js';

const CAPACITY = 2 ** 16;
const FIELDS = 4;

/** Keeps the first `CAPACITY` holds in memory allocated beforehand, so that recording costs four stores. */
export class Timeline {
  #numbers = new Float64Array(CAPACITY * FIELDS);
  #length = 0;

  /** `token` is 0 unless the lock is fenced. */
  record(start, end, isShared, token) {
    if (this.#length === this.#numbers.length) return;
    this.#numbers[this.#length++] = start;
    this.#numbers[this.#length++] = end;
    this.#numbers[this.#length++] = isShared ? 1 : 0;
    this.#numbers[this.#length++] = token;
  }

  snapshot() {
    return this.#numbers.slice(0, this.#length);
  }
}

/** Throws if holds overlapped that must not, or a token failed to rise. Returns the median time with no holder. */
export function checkTimelines(snapshots, { permits = Number.POSITIVE_INFINITY, fenced }) {
  const timelines = snapshots.map(holdsIn);
  // Past the end of a full timeline some holds are missing, and would pass for idle time.
  const completeUntil = Math.min(...timelines.map((holds) => holds[CAPACITY - 1]?.end ?? Number.POSITIVE_INFINITY));

  const idle = new Histogram();
  let open = [];
  let lastToken = 0;
  for (const hold of timelines.flat().sort((a, b) => a.start - b.start)) {
    const others = open.filter(({ end }) => end > hold.start);
    if (others.some(({ isShared }) => !isShared || !hold.isShared)) throw new Error('holds overlapped');
    if (others.length >= permits) throw new Error(`more than ${permits} permits were out`);
    if (fenced && !(hold.token > lastToken)) throw new Error(`token ${hold.token} came after ${lastToken}`);
    if (open.length > 0 && others.length === 0 && hold.start <= completeUntil) {
      idle.record(hold.start - Math.max(...open.map(({ end }) => end)));
    }
    lastToken = hold.token;
    open = [...others, hold];
  }
  return idle.percentile(50);
}

function holdsIn(numbers) {
  return Array.from({ length: numbers.length / FIELDS }, (_, index) => {
    const at = index * FIELDS;
    return { start: numbers[at], end: numbers[at + 1], isShared: numbers[at + 2] === 1, token: numbers[at + 3] };
  });
}
