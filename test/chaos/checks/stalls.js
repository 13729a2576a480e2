import { touches } from '../history.js';
import { NOTICE, seatsAt, tableOf } from '../settings.js';
import { describe } from './describe.js';

/**
 * No lock lies free for longer than NOTICE while someone waits for it, beyond the pause that the docs allow for each
 * fault. The names of a table count as one, because a multi-lock keeps one unseen while it waits for the other.
 */
export function stalls({ waited, held, paused }) {
  const holdsAt = byTable(held);
  const violations = [];
  for (const [table, waits] of byTable(waited)) {
    const pauses = paused.filter((pause) => seatsAt(table).some((seat) => touches(pause, seat)));
    for (const gap of gapsBetween([...(holdsAt.get(table) ?? []), ...pauses])) {
      const idleFor = ({ from, to }) => Math.min(to, gap.to) - Math.max(from, gap.from);
      const worst = waits.reduce((one, other) => (idleFor(other) > idleFor(one) ? other : one));
      if (idleFor(worst) <= NOTICE) continue;
      const since = Math.max(worst.from, gap.from).toFixed(3);
      violations.push(`idle for ${idleFor(worst).toFixed(0)} ms from ${since}, in the wait of ${describe(worst)}`);
    }
  }
  return { checked: new Set(waited.map(({ seat, from }) => `${seat} ${from}`)).size, violations };
}

function byTable(records) {
  const groups = new Map();
  for (const record of records) {
    const table = tableOf(record.resource);
    if (!groups.has(table)) groups.set(table, []);
    groups.get(table).push(record);
  }
  return groups;
}

/** The times of more than NOTICE that none of `spans` covers. */
function gapsBetween(spans) {
  const gaps = [];
  let covered = -Infinity;
  for (const { from, to } of spans.sort((one, other) => one.from - other.from)) {
    if (from - covered > NOTICE) gaps.push({ from: covered, to: from });
    covered = Math.max(covered, to);
  }
  return [...gaps, { from: covered, to: Infinity }];
}
