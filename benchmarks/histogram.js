// Durations from 0.1 µs to 200 s in fixed memory. Each doubling is split into 64 buckets, so the error is under 1 %.
const TICKS_PER_MS = 10_000;
const MAX_TICKS = 2 ** 31 - 1;
const STEP_BITS = 6;
const STEPS = 1 << STEP_BITS;

export class Histogram {
  counts = new Uint32Array(bucketOf(MAX_TICKS) + 1);
  max = 0;

  record(ms) {
    this.counts[bucketOf(Math.min(ms * TICKS_PER_MS, MAX_TICKS))]++;
    if (ms > this.max) this.max = ms;
  }

  add({ counts, max }) {
    for (const [bucket, count] of counts.entries()) this.counts[bucket] += count;
    this.max = Math.max(this.max, max);
  }

  /** NaN if nothing was recorded. */
  percentile(percent) {
    const rank = Math.ceil((this.counts.reduce((sum, count) => sum + count) * percent) / 100);
    let seen = 0;
    for (const [bucket, count] of this.counts.entries()) {
      seen += count;
      if (count > 0 && seen >= rank) return Math.min(middleOf(bucket) / TICKS_PER_MS, this.max);
    }
    return Number.NaN;
  }
}

function bucketOf(ticks) {
  const shift = Math.max(0, 31 - Math.clz32(ticks) - STEP_BITS);
  return shift * STEPS + (ticks >> shift);
}

function middleOf(bucket) {
  const shift = Math.max(0, Math.floor(bucket / STEPS) - 1);
  return (bucket - shift * STEPS + 0.5) * 2 ** shift;
}
