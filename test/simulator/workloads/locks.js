// Tasks that take a lock a few times each, and re-enter, extend or downgrade it.
import { attempt, inTasks, spendTime } from '../attempt.js';
import { READER } from '../checks/exclusion.js';
import * as types from '../lock-types.js';

function contend(world, open) {
  const { random } = world;
  return inTasks(world, random.between(2, 7), async (host, task) => {
    for (let round = random.between(1, 3); round > 0; round--) {
      const type = open(host, `${task}.${round}`);
      await attempt(world, host, type, (hold, request) => work(world, hold, request));
    }
  });
}

async function work(world, hold, request) {
  const { random } = world;
  const { host, lock, named, readSide, style } = request;
  if (random.chance(0.1)) await hold.extend(random.pick([200, 2000]));
  if (!hold.isValid()) return;
  if (lock.unlock && !named && random.chance(0.1)) {
    world.count('step: re-entry');
    await lock.withLock((inner) => spendHolding(world, request, inner));
  } else if (readSide && style !== 'unlock' && random.chance(0.3)) {
    await downgrade(world, hold, request);
  } else {
    await spendTime(world, host);
  }
}

async function spendHolding(world, request, hold) {
  const stopWatching = world.exclusion.watch(request, hold);
  await spendTime(world, request.host);
  stopWatching();
}

async function downgrade(world, writing, request) {
  const [{ name }] = request.claims;
  world.count('step: downgrade');
  const reading = await request.readSide.lock();
  try {
    await writing.release();
    await spendHolding(world, Object.create(request, { claims: { value: [{ name, share: READER }] } }), reading);
  } finally {
    await reading.release();
  }
}

/** An operator opens the lock by force, at a random moment. */
function force(world, name) {
  return inTasks(world, 1, async (host) => {
    const request = world.requests.begin(host, { type: 'forceUnlock' }, { wait: 0 });
    world.count('step: forceUnlock');
    const forced = world.requests.whileForcing(() => host.client.getLock(name).forceUnlock());
    world.requests.end(request, await forced.catch((error) => error));
  });
}

export const oneType = {
  run(world) {
    const open = world.random.pick([types.plain, types.plain, types.fair, types.fenced]);
    return contend(world, (host) => open(host, 'a'));
  },
};

export const readWrite = {
  run: (world) => contend(world, (host) => world.random.pick([types.read, types.write])(host, 'a')),
};

const QUEUED = [types.plain, types.plain, types.fair, types.fenced, types.read, types.write, types.owned];

export const mixed = {
  run(world) {
    const contest = contend(world, (host, turn) => world.random.pick(QUEUED)(host, 'a', `owner ${turn}`));
    return Promise.all([contest, world.random.chance(0.2) && force(world, 'a')]);
  },
};

export const multiLocks = {
  run(world) {
    const { chance, pick, deck, between } = world.random;
    world.requests.seesEveryHold = false;
    return contend(world, (host, turn) => {
      const deal = deck(['a', 'b', 'c']);
      if (chance(0.3)) return pick(QUEUED)(host, deal(), `owner ${turn}`);
      return types.multi(host, Array.from({ length: between(2, 3) }, deal));
    });
  },
};

export const spinLocks = { run: (world) => contend(world, (host) => types.spin(host, 'a')) };

export const redLocks = { servers: 3, run: (world) => contend(world, (host) => types.redLock(host, 'a')) };

export const semaphores = {
  run: (world) => contend(world, (host) => types.permits(host, 'a', world.random.between(1, 3), 4)),
};
