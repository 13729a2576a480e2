import { isDisturbed } from '../history.js';
import { describe } from './describe.js';

/**
 * No client crashed or hung, and no call failed in a way that the API does not allow. It allows an unbounded
 * wait to end in a `ReplicationError`, but there has to be a fault to explain it.
 */
export function conduct({ held, surprises, unconfirmed, disturbed }) {
  const unexplained = unconfirmed.filter((wait) => !isDisturbed(disturbed, wait));
  return {
    checked: held.reduce((count, { grant }) => count + Number(grant), 0),
    violations: [...surprises, ...unexplained.map((wait) => `no replica confirmed ${describe(wait)}, with no fault`)],
  };
}
