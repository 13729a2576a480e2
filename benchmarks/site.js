// The fresh servers that one contest runs on, and what the harness asks of them.
import { now } from './clock.js';
import { connect } from './connect.js';
import { median, sum } from './statistics.js';

const PINGS = 21;

/** Starts `count` independent deployments of `setting`. */
export async function startSite(setting, count = 1) {
  const deployments = await Promise.all(Array.from({ length: count }, setting.start));
  const targets = deployments.map(({ target }) => target);
  const admins = deployments.flatMap(({ primaries }) => primaries.map(({ admin }) => admin));
  const redis = connect(targets[0]);
  return {
    targets,
    redis,
    keys: async (pattern) => (await Promise.all(admins.map((admin) => admin.keys(pattern)))).flat(),
    async deleteKeys(pattern) {
      for (const admin of admins) for (const key of await admin.keys(pattern)) await admin.del(key);
    },
    lockCallsRun: async () => sum(await Promise.all(admins.map((admin) => commandsRun(admin, /^(eval|set$)/)))),
    async roundTrip() {
      const times = [];
      while (times.length < PINGS) {
        const sent = now();
        await redis.ping();
        times.push(now() - sent);
      }
      return median(times);
    },
    async stop() {
      redis.disconnect();
      await Promise.all(deployments.map(({ stop }) => stop()));
    },
  };
}

/** Those inside scripts too. By default all but the INFO that asks. */
export async function commandsRun(redis, names = /^(?!info$)/) {
  const lines = (await redis.info('commandstats')).matchAll(/^cmdstat_(\S+?):calls=(\d+)/gm);
  return sum([...lines].filter(([, name]) => names.test(name)).map(([, , calls]) => Number(calls)));
}
