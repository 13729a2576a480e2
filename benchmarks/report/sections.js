// Turns results into tables.
import { goalsOf } from '../goals.js';
import { bestOf, compare, isSound, medianOf } from '../ranking.js';
import { summarise } from '../statistics.js';
import { FIGURES, formatDuration, formatNumber, formatSpread, titleOf } from './format.js';

/** Baton's advantage at `figure` over the `kind` of rival that is best at `chosenBy`, if both ran soundly. */
export function advantageOver(result, kind, figure = result.headline, chosenBy = result.headline) {
  const baton = result.entries.find((entry) => entry.role === 'subject' && isSound(entry));
  const rival = bestOf(result.entries, kind, chosenBy);
  return baton && rival && { ...compare(baton, rival, figure), rival: rival.contender, figure };
}

const ratioCells = (ratio) => (ratio ? [formatNumber(ratio.median, 'x'), formatSpread(ratio, 'x')] : ['-', '']);

export function workloadSection(result) {
  const { entries, headline } = result;
  const figures = Object.keys(FIGURES).filter((figure) => figure !== 'idle' || headline === 'idle');
  const medians = entries.map((entry) => [
    entry.contender,
    ...figures.map((figure) => FIGURES[figure].format(medianOf(entry, figure))),
    String(entry.runs.length),
    remarksOn(entry),
  ]);

  const ratios = [];
  const add = (ratio, label) =>
    ratio && ratios.push([FIGURES[ratio.figure].title, ...ratioCells(ratio), `${ratio.rival}, ${label}`]);
  for (const figure of figures) {
    const [best, leader] = [headline, figure].map((chosenBy) => advantageOver(result, 'peer', figure, chosenBy));
    add(best, 'the best peer');
    if (leader?.rival !== best?.rival) add(leader, 'the best at this figure');
  }
  add(advantageOver(result, 'java'), 'on the JVM');
  add(advantageOver(result, 'floor'), 'no library');

  return {
    title: `${titleOf(result)}: ${result.shape}; a PING takes ${formatDuration(result.roundTrip)}`,
    tables: [
      [['Median of rounds', ...figures.map((figure) => FIGURES[figure].title), 'Rounds', 'Remarks'], ...medians],
      [['Over 1x: Baton leads', 'Median', 'Spread', 'Against'], ...ratios],
    ],
  };
}

function remarksOn({ runs, dropped, warmUp }) {
  const failed = runs.find((run) => run.failure);
  if (failed) return `FAILED: ${failed.failure.slice(0, 160)}`;
  const hung = runs.filter((run) => run.hungTasks > 0).length;
  return [
    hung > 0 && `HUNG in ${hung} of ${runs.length} rounds`,
    hung === 0 && warmUp.hungTasks > 0 && 'HUNG in its warm-up',
    dropped && 'over 3x behind',
  ]
    .filter(Boolean)
    .join('; ');
}

export function summarySection({ results }) {
  const rows = results.map((result) => {
    const baton = result.entries.find(({ role }) => role === 'subject');
    const [peer, java] = ['peer', 'java'].map((kind) => advantageOver(result, kind));
    const { title, format } = FIGURES[result.headline];
    const own = baton ? `${format(medianOf(baton, result.headline))} ${title}` : '-';
    return [titleOf(result), own, ...ratioCells(peer), peer?.rival ?? 'none', ...ratioCells(java)];
  });
  const header = ['Workload', 'Baton', 'Over the best peer', 'Spread', 'Best peer', 'Over Java', 'Spread'];
  return { title: 'Summary', tables: [[header, ...rows]] };
}

export function goalsSection({ results, probes }) {
  const verdict = (value, isMet) => (Number.isFinite(value) ? (isMet ? 'met' : 'NOT MET') : 'not measured');

  const ratios = results.flatMap((result) =>
    goalsOf(result).map(({ rival, figure, atLeast }) => {
      const ratio = advantageOver(result, rival, figure);
      const against = [titleOf(result), FIGURES[figure].title, ratio?.rival ?? rival];
      return [...against, `${atLeast}x`, ...ratioCells(ratio), verdict(ratio?.median, ratio?.median >= atLeast)];
    }),
  );
  const limits = probes.flatMap(({ shape, readings, failure }) => {
    if (failure) return [[shape, `FAILED: ${failure}`, '', '-', '', 'not measured']];
    return readings.map(({ what, unit, values, under }) => {
      const range = summarise(values);
      const measured = [formatNumber(range.median, unit), formatSpread(range, unit)];
      if (under === undefined) return [shape, what, '', ...measured, ''];
      return [shape, what, `${under}${unit}`, ...measured, verdict(range.median, range.median < under)];
    });
  });
  return {
    title: 'Goals',
    tables: [
      [['Workload', 'Advantage in', 'Against', 'At least', 'Median', 'Spread', 'Goal'], ...ratios],
      [['Baton alone', 'Figure', 'Under', 'Median', 'Spread', 'Goal'], ...limits],
    ],
  };
}
