const VIOLATIONS_SHOWN = 3;

const figure = (count) => count.toLocaleString('en-US');
const sum = (counts) => counts.reduce((all, count) => all + count, 0);

/** The counts by which a trial or a whole run is judged. `hands` are changes of hands between clients. */
export function figuresOf({ faults, results }) {
  return {
    faults: sum(Object.values(faults)),
    hands: results.find(({ name }) => name === 'exclusion')?.checked ?? 0,
    violations: sum(results.map(({ violations }) => violations.length)),
  };
}

export function printTrial(title, duration, trial) {
  console.log(summary(title, duration, trial));
  for (const result of trial.results) if (result.violations.length > 0) printResult(result);
}

export function printTotal(seed, duration, outcome) {
  console.log(`\nin all\n${tally('faults', outcome.faults)}\n${tally('grants', outcome.grants)}`);
  // Only a check that had nothing to check has violations that no trial has shown.
  for (const result of outcome.results) printResult(result, result.checked === 0 || result.name === 'coverage');
  console.log(summary(`seed ${seed}`, duration, outcome));
}

function summary(title, duration, outcome) {
  const { faults, hands, violations } = figuresOf(outcome);
  const counts = `${figure(faults)} faults, ${figure(hands)} changes of hands between clients`;
  return `${title}: ${counts}, ${figure(violations)} violations, ${(duration / 1000).toFixed(0)} s`;
}

function printResult({ name, unit, checked, violations }, withExamples = true) {
  const verdict = violations.length === 0 ? 'ok' : `FAILED ${figure(violations.length)} times`;
  console.log(`  ${name}: ${verdict}, ${figure(checked)} ${unit} checked`);
  if (withExamples) for (const violation of violations.slice(0, VIOLATIONS_SHOWN)) console.log(`    ${violation}`);
}

function tally(label, counts) {
  const parts = Object.entries(counts).map(([title, count]) => `${title} ${figure(count)}`);
  return `  ${figure(sum(Object.values(counts)))} ${label}: ${parts.join(', ')}`;
}
