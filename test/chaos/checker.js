import { conditions } from './checks/conditions.js';
import { conduct } from './checks/conduct.js';
import { durability } from './checks/durability.js';
import { exclusion } from './checks/exclusion.js';
import { fencing } from './checks/fencing.js';
import { latches } from './checks/latches.js';
import { leftovers } from './checks/leftovers.js';
import { order } from './checks/order.js';
import { service } from './checks/service.js';
import { stalls } from './checks/stalls.js';
import { lockTypes } from './lock-types.js';

const CHECKS = [
  { name: 'exclusion', unit: 'changes of hands', run: exclusion },
  { name: 'order', unit: 'pairs', run: order },
  { name: 'fencing', unit: 'successive tokens', run: fencing },
  { name: 'latches', unit: 'passages', run: latches },
  { name: 'conditions', unit: 'returns', run: conditions },
  { name: 'durability', unit: 'default holds', run: durability },
  { name: 'stalls', unit: 'long waits', run: stalls },
  { name: 'service', unit: 'waits', run: service },
  { name: 'leftovers', unit: 'keys', run: leftovers },
  { name: 'conduct', unit: 'grants', run: conduct },
];

/** Checks one trial, in which the lock `types` played and the checks in `without` do not apply. */
export function check(history, { types = lockTypes, without = [] } = {}) {
  const grants = Object.fromEntries(types.map(({ title }) => [title, 0]));
  for (const { type, grant } of history.held) if (grant) grants[lockTypes[type].title]++;
  const checks = CHECKS.filter(({ name }) => !without.includes(name));
  return { grants, results: checks.map(({ name, unit, run }) => ({ name, unit, ...run(history) })) };
}

/** Adds up trials. A check that had nothing to check in any has proved nothing, and fails, as does an unused type. */
export function total(trials) {
  const results = CHECKS.flatMap(({ name, unit }) => {
    const parts = trials.flatMap((trial) => trial.results.filter((result) => result.name === name));
    if (parts.length === 0) return [];
    const checked = parts.reduce((sum, part) => sum + part.checked, 0);
    const empty = checked === 0 ? [`there were no ${unit} to check`] : [];
    return { name, unit, checked, violations: [...parts.flatMap(({ violations }) => violations), ...empty] };
  });
  const grants = addUp(trials.map((trial) => trial.grants));
  const titles = Object.keys(grants);
  const violations = titles.filter((title) => grants[title] === 0).map((title) => `no ${title} lock was granted`);
  results.push({ name: 'coverage', unit: 'lock types', checked: titles.length, violations });
  return { results, grants, faults: addUp(trials.map(({ faults = {} }) => faults)) };
}

function addUp(tallies) {
  const sums = {};
  for (const [key, count] of tallies.flatMap(Object.entries)) sums[key] = (sums[key] ?? 0) + count;
  return sums;
}
