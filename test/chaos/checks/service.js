/** Every wait that was open after the last fault was granted, or ended as its caller had asked. */
export function service({ waiting, served }) {
  const idOf = ({ seat, mark }) => `wait ${mark} of client ${seat}`;
  const ended = new Set(served.map(idOf));
  const unserved = waiting.map(idOf).filter((id) => !ended.has(id));
  return { checked: waiting.length, violations: unserved.map((id) => `${id} was never served`) };
}
