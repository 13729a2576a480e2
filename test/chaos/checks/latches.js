import { LATCH_COUNT, latchNameOf } from '../settings.js';

/** Nobody passes a latch before enough countDowns were attempted. A stranded waiter fails the service check. */
export function latches({ counted, passed }) {
  const attempts = new Map();
  for (const { mark, from } of counted) attempts.set(mark, [...(attempts.get(mark) ?? []), from]);
  const violations = passed.flatMap(({ seat, mark, to }) => {
    const before = (attempts.get(mark) ?? []).filter((from) => from <= to).length;
    if (before >= LATCH_COUNT) return [];
    return `client ${seat} passed ${latchNameOf(mark)} at ${to.toFixed(3)}, after ${before} of ${LATCH_COUNT} countDowns`;
  });
  return { checked: passed.length, violations };
}
