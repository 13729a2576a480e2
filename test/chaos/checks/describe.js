import { lockTypes } from '../lock-types.js';
import { nameOf } from '../settings.js';

export function describe({ seat, type, resource, from, to }) {
  return `client ${seat}'s ${lockTypes[type].title} lock on ${nameOf(resource)} (${from.toFixed(3)} to ${to.toFixed(3)})`;
}
