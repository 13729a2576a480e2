import { conditions } from './checks/conditions.js';
import { conduct } from './checks/conduct.js';
import { exclusion } from './checks/exclusion.js';
import { fencing } from './checks/fencing.js';
import { latches } from './checks/latches.js';
import { leftovers } from './checks/leftovers.js';
import { order } from './checks/order.js';
import { service } from './checks/service.js';
import { lockTypes } from './lock-types.js';

const CHECKS = [
  { name: 'exclusion', unit: 'changes of hands', run: exclusion },
  { name: 'order', unit: 'pairs', run: order },
  { name: 'fencing', unit: 'successive tokens', run: fencing },
  { name: 'latches', unit: 'passages', run: latches },
  { name: 'conditions', unit: 'returns', run: conditions },
  { name: 'service', unit: 'waits', run: service },
  { name: 'leftovers', unit: 'keys', run: leftovers },
  { name: 'conduct', unit: 'grants', run: conduct },
  { name: 'coverage', unit: 'lock types', run: coverage },
];

/** One result per check. A check that had nothing to check has proved nothing, and fails. */
export function check(history) {
  return CHECKS.map(({ name, unit, run }) => {
    const { checked, violations } = run(history);
    const empty = checked === 0 ? [`there were no ${unit} to check`] : [];
    return { name, unit, checked, violations: [...violations, ...empty] };
  });
}

export function grantsByType({ held }) {
  const counts = Object.fromEntries(lockTypes.map(({ title }) => [title, 0]));
  for (const { type, grant } of held) if (grant) counts[lockTypes[type].title]++;
  return counts;
}

function coverage(history) {
  const unused = Object.entries(grantsByType(history)).filter(([, count]) => count === 0);
  return { checked: lockTypes.length, violations: unused.map(([title]) => `no ${title} lock was granted`) };
}
