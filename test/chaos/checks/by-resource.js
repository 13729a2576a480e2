/** The records of each resource, sorted by `time`. */
export function byResource(records, time) {
  const groups = new Map();
  for (const record of records) {
    if (!groups.has(record.resource)) groups.set(record.resource, []);
    groups.get(record.resource).push(record);
  }
  return [...groups.values()].map((group) => group.sort((one, other) => one[time] - other[time]));
}
