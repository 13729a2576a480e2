import { isDisturbed } from '../history.js';
import { describe } from './describe.js';

/** A wait on a condition ends with the lock back, unless a fault took it. The exclusion check sees that it is alone. */
export function conditions({ resumed, disturbed }) {
  const emptyHanded = resumed.filter((wait) => !wait.grant && !isDisturbed(disturbed, wait));
  return {
    checked: resumed.length,
    violations: emptyHanded.map((wait) => `a wait on a condition did not give back ${describe(wait)}`),
  };
}
