// Server faults, as in server-faults.js, in which a lone server loses its locks.
import { fieldsOf } from '../support/topologies/members.js';
import { sleep, until } from '../support/waiting.js';
import { clock, FULL, WIPED } from './history.js';
import { BEYOND_NOTICE } from './server-faults.js';
import { NOTICE, PAUSE_AFTER_RESTART } from './settings.js';

/** So large that the locks hardly change how full the server is. */
const BALLAST = 64 * 2 ** 20;

export const EVICT = {
  title: 'evict',
  async strike({ redis, note, allowPause }) {
    const [{ admin }] = redis.servers;
    await admin.setrange('ballast', BALLAST, 'x');
    await admin.config('SET', 'maxmemory-policy', 'volatile-lru');
    const limit = Math.round(fieldsOf(await admin.info('memory')).used_memory / 0.95);
    const from = clock();
    await admin.config('SET', 'maxmemory', limit);
    await sleep(BEYOND_NOTICE);
    await wipe(note, async () => {
      await admin.config('SET', 'maxmemory', BALLAST);
      await until(async () => (await admin.dbsize()) === 1);
      await admin.config('SET', 'maxmemory', limit);
    });
    note(FULL, { from, to: clock() });
    await admin.config('SET', 'maxmemory', 0);
    await admin.del('ballast');
    allowPause(clock());
  },
};

export const FLUSH_ALL = {
  title: 'flush all',
  strike: ({ redis, note }) => wipe(note, () => redis.servers[0].admin.flushall()),
};

export const RESTART = {
  title: 'restart empty',
  strike: ({ redis, note, allowPause }) =>
    wipe(note, async () => {
      await redis.servers[0].restart();
      allowPause(clock() + PAUSE_AFTER_RESTART);
    }),
};

/** Resolves once every holder should have been told. */
async function wipe(note, lose) {
  await sleep(NOTICE / 5);
  const from = clock();
  await lose();
  note(WIPED, { from, to: clock() });
  await sleep(BEYOND_NOTICE);
}
