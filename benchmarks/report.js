// Turns runs into text. An entry is `{ contender, runs }`, with one run per round.
const FIGURES = {
  throughput: { title: 'ops/s', format: formatCount, higherIsBetter: true },
  idle: { title: 'median idle', format: formatDuration },
  p50: { title: 'p50 wait', format: formatDuration },
  p99: { title: 'p99 wait', format: formatDuration },
  worst: { title: 'worst wait', format: formatDuration },
};

export function describeRun(run) {
  if (run.failure) return `FAILED: ${run.failure}`;
  const hang = run.hungTasks > 0 ? `, ${run.hungTasks} tasks HUNG` : '';
  return `${formatCount(run.throughput)} ops/s, p99 wait ${formatDuration(run.p99)}${hang}`;
}

export function describeWorkload(workload, entries) {
  const figures = Object.keys(FIGURES).filter((figure) => figure !== 'idle' || workload.headline === 'idle');
  const header = ['median of rounds', ...figures.map((figure) => FIGURES[figure].title), ''];
  const rows = entries.map((entry) => [
    entry.contender.name,
    ...figures.map((figure) => FIGURES[figure].format(medianOf(entry, figure))),
    describeTrouble(entry.runs),
  ]);
  const sections = [
    `${workload.name}: ${workload.shape}`,
    table([header, ...rows]),
    ratios(workload, entries, figures),
  ];
  return `\n${sections.filter(Boolean).join('\n\n')}\n`;
}

function describeTrouble(runs) {
  const failed = runs.filter((run) => run.failure);
  if (failed.length > 0) return `FAILED in ${failed.length} of ${runs.length} rounds: ${failed[0].failure}`;
  const hung = runs.filter((run) => run.hungTasks > 0);
  return hung.length > 0 ? `HUNG in ${hung.length} of ${runs.length} rounds; its waits are lower bounds` : '';
}

// A peer that hung still competes with what it got done; one that broke a check does not.
function ratios(workload, entries, figures) {
  const sound = entries.filter(({ runs }) => runs.every((run) => !run.failure));
  const withRole = (role) => sound.filter(({ contender }) => contender.role === role);
  const [baton] = withRole('subject');
  if (!baton) return '';

  const row = (figure, rival, label) => {
    const perRound = baton.runs.map((run, round) => advantage(figure, run[figure], rival.runs[round][figure]));
    const spread = `${formatRatio(Math.min(...perRound))} to ${formatRatio(Math.max(...perRound))}`;
    return [FIGURES[figure].title, formatRatio(median(perRound)), spread, `${rival.contender.name} (${label})`];
  };

  const rows = [];
  const bestPeer = bestAt(workload.headline, withRole('peer'));
  for (const figure of bestPeer ? figures : []) {
    rows.push(row(figure, bestPeer, 'best peer'));
    const leader = bestAt(figure, withRole('peer'));
    if (leader && leader !== bestPeer) rows.push(row(figure, leader, 'best at this figure'));
  }
  const floor = bestAt('throughput', withRole('floor'));
  if (floor) rows.push(row('throughput', floor, 'no library'));
  return rows.length > 0 ? table([['over 1x: Baton leads', 'median', 'spread', 'against'], ...rows]) : '';
}

function bestAt(figure, entries) {
  const sign = FIGURES[figure].higherIsBetter ? -1 : 1;
  return entries
    .filter((entry) => !Number.isNaN(medianOf(entry, figure)))
    .sort((a, b) => sign * (medianOf(a, figure) - medianOf(b, figure)))[0];
}

function advantage(figure, ours, theirs) {
  return FIGURES[figure].higherIsBetter ? ours / theirs : theirs / ours;
}

function medianOf({ runs }, figure) {
  return median(runs.filter((run) => !run.failure).map((run) => run[figure]));
}

/** NaN if there is no number among `values`. */
function median(values) {
  const sorted = values.filter((value) => !Number.isNaN(value)).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** The first and last columns are text; those between are numbers. */
function table(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const align = (cell, column) =>
    column === 0 || column === widths.length - 1 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return rows.map((row) => `  ${row.map(align).join('   ')}`.trimEnd()).join('\n');
}

function formatCount(count) {
  return Number.isNaN(count) ? '-' : Math.round(count).toLocaleString('en-US');
}

function formatDuration(ms) {
  return Number.isNaN(ms) ? '-' : `${Number(ms.toPrecision(3))} ms`;
}

function formatRatio(ratio) {
  return Number.isNaN(ratio) ? '-' : `${Number(ratio.toPrecision(3))}x`;
}
