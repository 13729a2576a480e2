import { sleep } from '../support/waiting.js';
import { isLeftover, nameOfTokenKey } from './checks/leftovers.js';
import { clock } from './history.js';
import { COMMAND_TIMEOUT, DEFAULT_PREFIX, LONGEST_LEASE, WAITER_LAPSE } from './settings.js';

const KEY_LIFETIME = Math.max(LONGEST_LEASE, WAITER_LAPSE) + 2 * COMMAND_TIMEOUT;
const hasShortLease = (key) => !key.includes(DEFAULT_PREFIX);

/** The keys that are there once all should have gone, each as `{ key, ttl, isLocked }`. Closes `client`. */
export async function keysThatStay(redis, client) {
  const examine = async (key) => {
    const name = nameOfTokenKey.get(key);
    const { admin } = await redis.primaryOf(key);
    return { key, ttl: await admin.pttl(key), isLocked: name && (await client.getLock(name).isLocked()) };
  };
  const deadline = clock() + KEY_LIFETIME;
  try {
    for (;;) {
      const overdue = clock() > deadline;
      const keys = await Promise.all((await redis.keys('*')).filter(hasShortLease).map(examine));
      if (overdue || !keys.some(isLeftover)) return keys;
      await sleep(50);
    }
  } finally {
    await client.close();
  }
}
