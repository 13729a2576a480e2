import { equal } from 'node:assert/strict';
import { allowLossOf, allowOutage, chooseDuration, takeInside, work } from './holding.js';
import { LEASE } from './settings.js';

/** A second client acts for the named owner of `hold`. Whatever it does short of unlocking, the owner keeps the lock. */
export async function shareWithPeer({ peerLock }, hold, witness, random) {
  const lease = random.chance(0.5) ? random.between(20, LEASE) : undefined;
  const again = random.chance(0.5) ? await takeInside(hold, peerLock, lease) : undefined;
  try {
    if (again) equal(again.token, hold.token, 'the same owner got another token');
    if (random.chance(0.2)) await peerLock.extend(random.between(1, LEASE)).catch(allowLossOf(hold));
    await work(again && random.chance(0.5) ? again : hold, witness, chooseDuration({}, random));
    // An unlock does not wait for the other takers to hear of it, so nothing is witnessed from here on.
    if (random.chance(0.5)) await peerLock.unlock().catch(allowLossOf(hold));
  } finally {
    await again?.release().catch(allowOutage);
  }
}
