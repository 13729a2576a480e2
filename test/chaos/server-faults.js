// Faults that touch every client. `strike({ redis, key, random, note, allowPause })` resolves once the servers are
// whole again. It calls `allowPause(time)` if the docs let locks lie idle from its start until then.
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ask, fieldsOf } from '../support/topologies/members.js';
import { sleep, until } from '../support/waiting.js';
import { clock } from './history.js';
import { DEFAULT_COMMAND_TIMEOUT, NOTICE, PAUSE_AFTER_RESTART } from './settings.js';

const ELECTION_TIMEOUT = 30_000;
const REFUSAL = 2000;
/** A fault has to last this much longer than its pause, for a stall to show. */
export const BEYOND_NOTICE = NOTICE + 500;

export const FLUSH_SCRIPTS = {
  title: 'flush scripts',
  strike: ({ redis }) => Promise.all(redis.servers.map(({ admin }) => admin.script('FLUSH'))),
};

export const PLANNED_FAILOVER = failover('planned failover', async (redis, primary) => {
  await redis.failover(primary);
  // Under Sentinel the old primary still takes writes, and `settled()` would end that.
  await sleep(NOTICE);
});

export const KILL_PRIMARY = failover('kill primary', async (redis, primary, key) => {
  await primary.kill();
  await replaced(redis, primary, key);
  await primary.restart();
});

export const FREEZE_PRIMARY = failover('freeze primary', async (redis, primary, key) => {
  primary.freeze();
  // It wakes up believing that it is still the primary, with calls waiting on its sockets.
  await replaced(redis, primary, key).finally(() => primary.thaw());
});

export const MOVE_SLOT = migration('move slot', (random) => random.between(0, 200));
export const LEAVE_SLOT = migration('leave slot migrating', () => BEYOND_NOTICE);

export const REFUSE_SAVE = refusal('refuse save', async ({ admin }) => {
  // A save cannot rename its file over a directory.
  const dump = join((await admin.config('GET', 'dir'))[1], 'dump.rdb');
  await rm(dump, { force: true });
  await mkdir(dump);
  await admin.config('SET', 'save', '3600 1000000');
  await admin.bgsave();
  await until(async () => fieldsOf(await admin.info('persistence')).rdb_last_bgsave_status === 'err');
  return async () => {
    await admin.config('SET', 'save', '');
    await rm(dump, { recursive: true });
  };
});

export const DEMAND_REPLICAS = refusal('demand replicas', async ({ admin }) => {
  await admin.config('SET', 'min-replicas-to-write', 9);
  return () => admin.config('SET', 'min-replicas-to-write', 0);
});

// It comes back empty, which RedLock allows once the longest lease has passed.
export const KILL_MINORITY = minority(
  'kill minority',
  (server) => server.kill(),
  (server) => server.restart(),
);
export const FREEZE_MINORITY = minority(
  'freeze minority',
  (server) => server.freeze(),
  (server) => server.thaw(),
);

function failover(title, depose) {
  return {
    title,
    isFailover: true,
    async strike({ redis, key, allowPause }) {
      await depose(redis, await redis.primaryOf(key), key);
      await redis.settled();
      // A call to the old primary may have to time out.
      allowPause(clock() + DEFAULT_COMMAND_TIMEOUT);
    },
  };
}

function replaced(redis, primary, key) {
  return until(async () => (await redis.primaryOf(key)) !== primary, ELECTION_TIMEOUT);
}

/** The slot stays half moved for `duration(random)` with the keys on the old shard, and again with them on the new. */
function migration(title, duration) {
  return {
    title,
    async strike({ redis, key, random, allowPause }) {
      await redis.moveSlot(key, {
        async during({ moveKeys }) {
          await sleep(duration(random));
          await moveKeys();
          await sleep(duration(random));
        },
      });
      if (redis.waitsForSlots) allowPause(clock());
    },
  };
}

/** The primary refuses writes from `begin(primary)` until the function that it resolves to is called. */
function refusal(title, begin) {
  return {
    title,
    async strike({ redis, key, allowPause }) {
      const primary = await redis.primaryOf(key);
      const end = await begin(primary);
      await sleep(REFUSAL);
      const isWritable = await ask(primary, 'DEL', `probe:{${key.match(/chaos-\w+/)}}`);
      await end();
      if (isWritable !== undefined) throw new Error(`'${title}' did not stop writes`);
      allowPause(clock());
    },
  };
}

function minority(title, fail, recover) {
  return {
    title,
    async strike({ redis: { servers }, random }) {
      const victims = Array.from({ length: servers.length >> 1 }, random.deck(servers));
      await Promise.all(victims.map(fail));
      await sleep(2 * BEYOND_NOTICE);
      await Promise.all(victims.map(recover));
      // A server that has just started gives no grants, so with the next victim a majority would be out.
      await sleep(PAUSE_AFTER_RESTART + NOTICE);
    },
  };
}
