import { FENCED_RESOURCES, keyOf, nameOf, TOKEN_LIFETIME } from '../settings.js';

export const nameOfTokenKey = new Map(
  FENCED_RESOURCES.map(nameOf).flatMap((name) => [keyOf(name), `baton:redisson:{${name}}`].map((key) => [key, name])),
);

/** A free lock may keep its last token, for a while. Redisson keeps it for ever. */
export function isLeftover({ key, ttl, isLocked }) {
  if (key.startsWith('redisson_lock_token:')) return false;
  return !nameOfTokenKey.has(key) || isLocked || ttl === -1 || ttl > TOKEN_LIFETIME;
}

/** No key outlasts the leases. It counts the keys seen under load, which shows that it looks in the right place. */
export function leftovers({ keysInUse, keysLeft }) {
  const violations = keysLeft.filter(isLeftover).map(({ key, ttl }) => `${key} was left behind, with a TTL of ${ttl}`);
  return { checked: keysInUse.length, violations };
}
