import { lockTypes } from '../lock-types.js';
import { byResource } from './by-resource.js';
import { describe } from './describe.js';
import { followsWipe } from './wipes.js';

const isFenced = ({ type }) => lockTypes[type].fenced;
const withToken = (grant) => `${describe(grant)} with ${grant.mark ? `token ${grant.mark}` : 'no token'}`;

/** Fenced grants, and no others, have tokens that rise. Valid holds take turns, so their times give their order. */
export function fencing({ held, wiped }) {
  const grants = held.filter(({ grant }) => grant);
  const isSound = (grant) => (isFenced(grant) ? Number.isSafeInteger(grant.mark) && grant.mark > 0 : grant.mark === 0);
  const violations = grants.filter((grant) => !isSound(grant)).map(withToken);
  let checked = 0;
  for (const turns of byResource(grants.filter(isFenced), 'from')) {
    for (let next = 1; next < turns.length; next++, checked++) {
      const [earlier, later] = [turns[next - 1], turns[next]];
      // Holders that the server has forgotten do not take turns.
      if (followsWipe(wiped, later.from)) continue;
      if (later.mark <= earlier.mark) violations.push(`${withToken(later)} followed ${withToken(earlier)}`);
    }
  }
  return { checked, violations };
}
