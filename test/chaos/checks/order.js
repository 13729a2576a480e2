import { touches } from '../history.js';
import { CAPACITY } from '../lock-types.js';
import { LEASE } from '../settings.js';
import { byResource } from './by-resource.js';
import { describe } from './describe.js';

/** Any later, and the first request may have been granted in its turn and lapsed before its process ran. */
const HORIZON = 0.75 * LEASE;

/** A request that was still waiting in the queue when a conflicting one was made is granted before it. */
export function order({ ordered, disturbed }) {
  const violations = [];
  let checked = 0;
  for (const requests of byResource(ordered, 'from')) {
    for (const [index, first] of requests.entries()) {
      if (first.mark >= first.to) continue;
      const trustedUntil = Math.min(first.from + HORIZON, nextDisturbance(disturbed, first));
      for (let next = index + 1; requests[next]?.from < Math.min(first.to, trustedUntil); next++) {
        const second = requests[next];
        if (second.from <= first.mark || first.weight + second.weight <= CAPACITY) continue;
        if (Math.min(first.to, second.to) >= trustedUntil) continue;
        checked++;
        if (second.to < first.to) violations.push(`the wait of ${describe(second)} overtook ${describe(first)}`);
      }
    }
  }
  return { checked, violations };
}

// Only the first request's faults matter: none of its own can move the second one forward.
function nextDisturbance(disturbed, request) {
  let earliest = Infinity;
  for (const fault of disturbed) {
    if (fault.to >= request.from && touches(fault, request.seat)) earliest = Math.min(earliest, fault.from);
  }
  return earliest;
}
