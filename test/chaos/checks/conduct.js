import { NOTICE } from '../settings.js';

/**
 * No client crashed or hung, and no call failed in a way that the API does not allow. It allows a server that may
 * evict to refuse an unbounded wait, but only while that server is nearly full.
 */
export function conduct({ held, surprises, refused, full }) {
  const unexplained = refused
    .filter((wait) => !full.some(({ from, to }) => from <= wait.to && wait.from <= to + NOTICE))
    .map(({ seat, to }) => `client ${seat} was refused at ${to.toFixed(3)}, by a server with room`);
  return {
    checked: held.reduce((count, { grant }) => count + Number(grant), 0),
    violations: [...surprises, ...unexplained],
  };
}
