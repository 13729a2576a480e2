// Runs one contest: warms every entry up, then gives each a slice per round while the others idle.
import { contenders } from './contenders/index.js';
import { Pool } from './pool.js';
import { isFarBehind, isSound } from './ranking.js';
import { startSite } from './site.js';
import { runSlice } from './slice.js';

const pools = new Map();

export const stopWorkers = () => Promise.all([...pools.values()].map((pool) => pool.stop()));

/** Resolves to one result per workload. `wantsRound(number)` says whether to go on. */
export async function runContest({ setting, load, fields, entries }, { timing, wantsRound, onProgress }) {
  const site = await startSite(setting, load.servers);
  const connectAll = (entry) => poolOf(entry).connect(load.processes, site.targets);

  async function slice(entry, seconds, isWarmUp) {
    const { type, variant } = entry;
    try {
      return await runSlice({
        workers: await connectAll(entry),
        site,
        type,
        load,
        variant,
        seconds,
        isWarmUp,
      });
    } catch (error) {
      // Its tasks may still be running.
      await poolOf(entry).stop();
      return { failure: error.message.split('\n')[0] };
    }
  }

  async function warmUp(entry) {
    const code = `${entry.contender} ${entry.type} ${setting.name === 'cluster'}`;
    const run = await slice(entry, timing.warmUp * poolOf(entry).takeWarmUp(load.processes, code), true);
    if (run.failure) entry.runs.push(run);
    entry.warmUp = run;
  }

  // Baton is never far behind the best of its own role.
  const isOutclassed = (entry) =>
    fields
      .filter((field) => field.entries.includes(entry))
      .every((field) => isFarBehind(entry, field.entries, field.workload.headline));

  try {
    const roundTrip = await site.roundTrip();
    onProgress('warming up');
    for (const entry of entries) await warmUp(entry);

    let running = entries.filter(({ runs }) => runs.length === 0);
    for (let round = 1; running.length > 0 && wantsRound(round); round++) {
      onProgress(`round ${round}, ${running.length} of ${entries.length} contenders`);
      // Alternate the order, so that a machine that drifts favours nobody.
      for (const entry of round % 2 === 1 ? running : running.toReversed()) {
        // A variant that shares its processes loses them when the other fails.
        if (poolOf(entry).isCold) await warmUp(entry);
        entry.runs.push(await slice(entry, timing.seconds, false));
      }
      for (const entry of running) entry.dropped = isSound(entry) && isOutclassed(entry);
      running = running.filter((entry) => isSound(entry) && !entry.dropped);
    }
    return fields.map(({ workload: { name, shape, headline }, entries }) => {
      return { workload: name, setting: setting.name, shape, headline, roundTrip, entries };
    });
  } finally {
    await Promise.all([...pools.values()].map((pool) => pool.disconnect()));
    await site.stop();
  }
}

const contenderOf = (entry) => contenders.find(({ name }) => name === entry.contender);

// Java's variants differ only in the objects that they ask for, and a JVM is slow to warm, so they share processes.
function poolOf(entry) {
  const key = entry.role === 'java' ? entry.library : entry.contender;
  if (!pools.has(key)) pools.set(key, new Pool(contenderOf(entry)));
  return pools.get(key);
}
