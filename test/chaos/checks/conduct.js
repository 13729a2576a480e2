import { isDisturbed } from '../history.js';

/**
 * No client crashed or hung, and no call failed in a way that the API does not allow. It allows an unbounded
 * wait to end in a `ReplicationError`, but there has to be a fault to explain it.
 */
export function conduct({ held, surprises, unconfirmed, disturbed }) {
  const unexplained = unconfirmed
    .filter((wait) => !isDisturbed(disturbed, wait))
    .map(({ seat, to }) => `no replica confirmed client ${seat}'s wait at ${to.toFixed(3)}, with no fault`);
  return {
    checked: held.reduce((count, { grant }) => count + Number(grant), 0),
    violations: [...surprises, ...unexplained],
  };
}
