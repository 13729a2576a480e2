// Who is ahead of whom. An entry is `{ contender, library, variant, role, warmUp, runs }`, with one run per round.
import { median, summarise } from './statistics.js';

const TOO_FAR_BEHIND = 3;

/** A contender that hung still competes with what it got done; one that broke a check does not. */
export const isSound = ({ runs }) => runs.length > 0 && runs.every((run) => !run.failure);

export const medianOf = ({ runs }, figure) => median(runs.map((run) => run[figure]));

/** Over 1 if `ours` is the better value. */
function advantage(figure, ours, theirs) {
  return figure === 'throughput' ? ours / theirs : theirs / ours;
}

/** The sound entry with the best median among those of one `kind`: a role, a library or `library:variant`. */
export function bestOf(entries, kind, figure) {
  return entries
    .filter(
      (entry) => [entry.role, entry.library, `${entry.library}:${entry.variant}`].includes(kind) && isSound(entry),
    )
    .filter((entry) => Number.isFinite(medianOf(entry, figure)))
    .sort((a, b) => advantage(figure, medianOf(b, figure), medianOf(a, figure)) - 1)[0];
}

/** The median and range of the advantage, taken round by round, so that a machine that drifts cancels out. */
export function compare(ours, theirs, figure) {
  const valueIn = ({ runs }, round) => runs[round]?.[figure] ?? Number.NaN;
  return summarise(ours.runs.map((_, round) => advantage(figure, valueIn(ours, round), valueIn(theirs, round))));
}

/** Compares with the best of the same role. One slice can be bad luck, so a lone one needs the warm-up to agree. */
export function isFarBehind(entry, entries, figure) {
  const best = bestOf(entries, entry.role, figure);
  if (!best) return false;
  const evidence = [medianOf(entry, figure), ...(entry.runs.length === 1 ? [entry.warmUp[figure]] : [])];
  return evidence.every((value) => advantage(figure, medianOf(best, figure), value) > TOO_FAR_BEHIND);
}
