import { clock } from '../history.js';
import { lockTypes } from '../lock-types.js';
import { nameOf } from '../settings.js';

export const describeError = (error) =>
  `at ${clock().toFixed(3)}, ${error.stack}${error.cause ? `\ncause: ${error.cause}` : ''}`;

export function describe({ seat, type, resource, from, to }) {
  return `client ${seat}'s ${lockTypes[type].title} lock on ${nameOf(resource)} (${from.toFixed(3)} to ${to.toFixed(3)})`;
}
