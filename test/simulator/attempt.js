// One call of a lock, with random options and in a random style, under the eyes of the checks.

const STYLES = {
  withLock: (lock, options, work) => lock.withLock(work, options),

  async hold(lock, options, work) {
    const hold = await lock.lock(options);
    try {
      await work(hold);
    } finally {
      await hold.release();
    }
  },

  async unlock(lock, options, work) {
    const hold = await lock.lock(options);
    try {
      await work(hold);
    } finally {
      await lock.unlock();
    }
  },
};

/** A signal that aborts soon, now and then. */
export function randomSignal({ random, faults }, host) {
  if (!random.chance(0.15)) return undefined;
  const controller = new AbortController();
  host.setTimer(() => controller.abort(), random.pick([0, 1, 2, 3, 10, 50]) * faults.latency());
  return controller.signal;
}

export function randomOptions(world, host) {
  const { pick } = world.random;
  return {
    wait: pick([undefined, undefined, undefined, undefined, 0, 3, 30, 1000]),
    lease: pick([undefined, undefined, undefined, undefined, undefined, 100, 1000, 4000]),
    signal: randomSignal(world, host),
  };
}

/** Takes a lock of `type` (see lock-types.js), runs `work(hold, request)` and releases. False if anything failed. */
export async function attempt(world, host, type, work, options = randomOptions(world, host)) {
  const { random, requests, exclusion } = world;
  const request = requests.begin(host, type, options);
  request.style = random.pick(type.lock.unlock ? ['withLock', 'hold', 'unlock'] : ['withLock', 'hold']);
  let stopWatching;
  let failure;
  world.meddle();
  try {
    await STYLES[request.style](type.lock, options, (hold) => {
      requests.granted(request);
      stopWatching = exclusion.watch(request, hold);
      world.meddle();
      return work(hold, request);
    });
  } catch (error) {
    failure = error;
  }
  stopWatching?.();
  requests.end(request, failure);
  return failure === undefined;
}

/** Mostly brief, so that a lock can pass within a client, and now and then longer than a lease. */
export async function spendTime({ random, options }, host) {
  const duration = random.chance(0.04) ? 1.2 * options.watchdogTimeout : random.pick([0, 0, 0, 1, 2, 10, 120]);
  if (duration > 0) await host.sleep(duration);
}

/** Runs `task(host, index)` in a flow of its own on each of `count` random hosts. */
export function inTasks(world, count, task) {
  const start = async (host, index) => {
    await host.sleep(world.random.pick([0, 0, 1, 5, 20]));
    await task(host, index);
  };
  const hosts = Array.from({ length: count }, () => world.random.pick(world.hosts));
  return Promise.all(hosts.map((host, index) => host.client.detached(() => start(host, index))));
}
