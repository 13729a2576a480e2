import { NOTICE } from '../settings.js';

/**
 * A hold with default options outlasts every server fault, and no rival gets its lock. If the server loses its data,
 * the holder is told in time. A server that may evict gives no such hold.
 *
 * Each of `kept` was asked for at `from`, granted at `to`, and looked at again at `auditedAt`, after its `fault`.
 */
export function durability({ kept, wiped, full }) {
  const violations = kept.flatMap((hold) => {
    const problem = problemOf(hold, wiped, full);
    return problem ? `${hold.name}, granted at ${hold.to.toFixed(3)} around '${hold.fault}', ${problem}` : [];
  });
  return { checked: kept.length, violations };
}

function problemOf({ from, to, lostAt, auditedAt, isTaken }, wiped, full) {
  if (isTaken) return 'went to a rival while it was valid';
  if (full.some((time) => time.from + NOTICE < from && to < time.to)) return 'came from a server that may evict it';
  const wipe = wiped.find((time) => from <= time.to && time.from <= auditedAt);
  if (!wipe) return lostAt && `was lost at ${lostAt.toFixed(3)}`;
  // One that raced with the wipe may have been granted after it.
  const unawareFor = (lostAt ?? (to < wipe.from ? auditedAt : 0)) - wipe.to;
  return unawareFor > NOTICE && `was still valid ${unawareFor.toFixed(0)} ms after the server lost it`;
}
