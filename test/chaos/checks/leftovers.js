/** No key outlasts the leases. It counts the keys seen under load, which shows that it looks in the right place. */
export function leftovers({ keysInUse, keysLeft }) {
  return { checked: keysInUse.length, violations: keysLeft.map((key) => `${key} was left behind`) };
}
