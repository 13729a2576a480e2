// Server faults, as in server-faults.js, that strike a replica.
import { startServer } from '../support/server.js';
import { dataArgs, eventually, replicationOf } from '../support/topologies/members.js';
import { following } from '../support/topologies/replicated.js';
import { sleep } from '../support/waiting.js';
import { clock } from './history.js';
import { BEYOND_NOTICE } from './server-faults.js';
import { LONGEST_REPLICA_PAUSE, NOTICE, PAUSE_AFTER_MARKED_DOWN } from './settings.js';

/** In microseconds: a replica with a dozen keys to load is still at it when the fault ends. */
const KEY_LOAD_DELAY = 1_000_000;

/** The primary lists it as online while it loads. It goes before it has finished, so it never was in step. */
export const ATTACH_REPLICA = {
  title: 'attach replica',
  async strike({ redis, key }) {
    const primary = await redis.primaryOf(key);
    const replica = await startServer({ args: dataArgs('--key-load-delay', KEY_LOAD_DELAY) });
    try {
      await replica.admin.replicaof(...following(primary).slice(1));
      const isListed = (line) => line.includes(`port=${replica.port},state=online`);
      await eventually(async () => Object.values(await replicationOf(primary)).some(isListed));
      await sleep(NOTICE + BEYOND_NOTICE);
    } finally {
      await replica.stop();
    }
    await redis.settled?.();
  },
};

export const FREEZE_REPLICA = outage(
  'freeze replica',
  (replica) => replica.freeze(),
  (replica) => replica.thaw(),
);

/** It attaches again, empty. */
export const KILL_REPLICA = outage(
  'kill replica',
  (replica) => replica.kill(),
  (replica) => replica.restart(),
);

function outage(title, fail, recover) {
  return {
    title,
    async strike({ redis, key, allowPause }) {
      const replica = await redis.replicaOf(await redis.primaryOf(key));
      await fail(replica);
      let resumesAt = clock() + LONGEST_REPLICA_PAUSE;
      if (redis.markedDown) {
        await redis.markedDown(replica);
        resumesAt = Math.min(resumesAt, clock() + PAUSE_AFTER_MARKED_DOWN);
      }
      allowPause(resumesAt);
      await sleep(resumesAt + BEYOND_NOTICE - clock());
      await recover(replica);
      await redis.settled();
    },
  };
}
