// Named owners that take one lock on several hosts at once, and extend or unlock it on yet another.
import { attempt, inTasks, randomOptions, spendTime } from '../attempt.js';
import * as types from '../lock-types.js';

export const sharedOwners = {
  sharesHolds: true,
  run(world) {
    // An owner's request may skip the queue, and its lease is the longest of its takers'.
    world.requests.seesEveryHold = false;
    return inTasks(world, world.random.between(2, 3), async (host, task) => {
      let owner = `owner ${task}`;
      for (let round = world.random.between(1, 2); round > 0; round--) {
        // A release that failed may still arrive, and would rightly end the owner's next hold.
        if (!(await turn(world, owner))) owner += '+';
        if (world.random.chance(0.3)) await attempt(world, host, types.fair(host, 'a'), () => spendTime(world, host));
      }
    });
  },
};

/** False if anything failed. */
async function turn(world, owner) {
  const { random, requests, exclusion } = world;
  const takes = [];
  let sound = true;
  // The owner's holds are lost together, by the fault of any of its hosts or by its own unlock.
  const excuse = (error) => {
    sound = false;
    return error.name === 'LockLostError' || error.name === 'NotHeldError' ? undefined : error;
  };
  const begin = (host, options) => {
    return requests.begin(host, { ...types.owned(host, 'a', owner), queues: false, ordered: false }, options);
  };

  async function take(host) {
    const request = begin(host, randomOptions(world, host));
    world.meddle();
    try {
      const hold = await request.lock.lock(request.options);
      requests.granted(request);
      takes.push({ request, hold, stopWatching: exclusion.watch(request, hold) });
    } catch (error) {
      requests.end(request, error);
      sound = false;
    }
  }

  async function elsewhere(step, act) {
    const request = begin(random.pick(world.hosts), { wait: 0 });
    world.count(`step: ${step} elsewhere`);
    requests.end(request, await act(request.lock).then(() => undefined, excuse));
  }

  await Promise.all(Array.from({ length: random.between(1, 3) }, () => take(random.pick(world.hosts))));
  if (takes.length === 0) return sound;
  if (random.chance(0.3)) await elsewhere('extend', (lock) => lock.extend(2000));
  await spendTime(world, takes[0].request.host);
  // The first release frees the lock, and does not wait for the other takers to hear of it.
  for (const { stopWatching } of takes) stopWatching();
  if (random.chance(0.3)) await elsewhere('unlock', (lock) => lock.unlock());
  for (const { request, hold } of takes) requests.end(request, await hold.release().catch(excuse));
  return sound;
}
