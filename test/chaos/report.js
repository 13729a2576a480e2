const VIOLATIONS_SHOWN = 5;

const figure = (count) => count.toLocaleString('en-US');

function tally(label, counts) {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const parts = Object.entries(counts).map(([title, count]) => `${title} ${figure(count)}`);
  return `  ${figure(total)} ${label}: ${parts.join(', ')}`;
}

export function printOutcome(title, { seconds, faults, grants, unconfirmed, results }) {
  console.log(`\n${title}, ${seconds.toFixed(0)} s\n${tally('faults', faults)}\n${tally('grants', grants)}`);
  if (unconfirmed > 0) console.log(`  ${figure(unconfirmed)} unbounded waits ended in a ReplicationError`);
  for (const { name, unit, checked, violations } of results) {
    const verdict = violations.length === 0 ? 'ok' : `FAILED ${figure(violations.length)} times`;
    console.log(`  ${name}: ${verdict}, ${figure(checked)} ${unit} checked`);
    for (const violation of violations.slice(0, VIOLATIONS_SHOWN)) console.log(`    ${violation}`);
  }
}

export function printTotals(outcomes) {
  const totalOf = (countsOf) => {
    const totals = {};
    for (const [key, count] of outcomes.flatMap(countsOf)) totals[key] = (totals[key] ?? 0) + count;
    return totals;
  };
  const checked = totalOf(({ results }) => results.map(({ name, checked }) => [name, checked]));
  const faults = totalOf((outcome) => Object.entries(outcome.faults));
  const grants = totalOf((outcome) => Object.entries(outcome.grants));
  console.log(`\nin all, ${outcomes.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(0)} s`);
  console.log(`${tally('faults', faults)}\n${tally('grants', grants)}`);
  console.log(`  ${figure(checked.exclusion)} changes of hands and ${figure(checked.order)} order pairs checked`);
}
