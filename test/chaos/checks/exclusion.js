import { CAPACITY } from '../lock-types.js';
import { byResource } from './by-resource.js';
import { describe } from './describe.js';
import { followsWipe } from './wipes.js';

/** Valid holds never weigh more than a resource's capacity. It counts changes of hands between clients. */
export function exclusion({ held, wiped }) {
  const violations = [];
  let checked = 0;
  for (const slices of byResource(held, 'from')) {
    let open = [];
    let previous = slices[0];
    for (const slice of slices) {
      if (slice.seat !== previous.seat && slice.weight + previous.weight > CAPACITY) checked++;
      previous = slice;
      if (slice.to === slice.from) continue;
      open = open.filter(({ to }) => to > slice.from);
      open.push(slice);
      const weight = open.reduce((sum, each) => sum + each.weight, 0);
      if (weight > CAPACITY && !followsWipe(wiped, slice.from))
        violations.push(`held at once: ${open.map(describe).join(' and ')}`);
    }
  }
  return { checked, violations };
}
