// Which contests a run consists of. A contest is one load in one setting: its entries take turns, round by round.

/** Unless `everywhere`, a workload runs only in its default settings. */
export function planContests({ workloads, settings, contenders, everywhere }) {
  return settings.flatMap((setting) => {
    const here = workloads.filter((workload) => everywhere || workload.settings.includes(setting.name));
    return [...new Set(here.map(({ load }) => load))]
      .map((load) => ({
        setting,
        load,
        ...enter(
          here.filter((workload) => workload.load === load),
          contenders,
        ),
      }))
      .filter(({ entries }) => entries.length > 0);
  });
}

/** A field is one workload's entries. A peer that brings the same type of lock to two workloads is one entry. */
function enter(workloads, contenders) {
  const entries = new Map();
  const entryOf = (contender, type) => {
    const { name, library, variant, role } = contender;
    const key = `${name} ${type}`;
    if (!entries.has(key)) entries.set(key, { contender: name, library, variant, role, type, runs: [] });
    return entries.get(key);
  };
  const fields = workloads.map((workload) => ({
    workload,
    entries: contenders
      .filter((contender) => contender.typeFor(workload))
      .map((contender) => entryOf(contender, contender.typeFor(workload))),
  }));
  return { fields: fields.filter((field) => field.entries.length > 0), entries: [...entries.values()] };
}
