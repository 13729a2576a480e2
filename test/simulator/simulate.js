import { checkLeftovers } from './checks/leftovers.js';
import { conditions } from './workloads/conditions.js';
import { latches } from './workloads/latches.js';
import * as lockWorkloads from './workloads/locks.js';
import { sharedOwners } from './workloads/owners.js';
import { World } from './world.js';

const WORKLOADS = Object.entries({ ...lockWorkloads, sharedOwners, latches, conditions });
/** Far longer than all the faults and all the work of a run together. */
const PATIENCE = 180_000;
/** A pause can make a hold last long enough to earn this warning. */
const LONG_HOLD = /one hold has kept another caller/;
const ESCAPES = ['uncaughtException', 'unhandledRejection', 'warning'];

/** Runs one seed, and resolves to its violations. Runs must not overlap. World describes `counts` and `trace`. */
export async function simulate(product, seed, counts = {}, trace = undefined) {
  const world = new World(product, seed, counts, trace);
  const [name, workload] = WORKLOADS[seed % WORKLOADS.length];
  const escaped = (error) =>
    LONG_HOLD.test(error?.message) || world.fail('errors', `the process got ${error?.stack ?? error}`);
  for (const event of ESCAPES) process.on(event, escaped);
  world.log('seed', seed, name, world.options);
  world.start(workload.servers ?? 1);
  await world.clock.run(() => play(world, workload).catch(escaped));
  for (const event of ESCAPES) process.off(event, escaped);
  return world.violations;
}

async function play(world, workload) {
  const { hosts, faults, requests } = world;
  const finished = await inTime(world, workload.run(world));
  faults.stop();
  if (finished) await checkLeftovers(world, workload);
  else world.fail('progress', `these never ended: ${requests.unfinished.join(', ')}`);

  const closed = Promise.all(hosts.map((host) => host.closing ?? host.close(0)));
  if (!(await inTime(world, closed))) world.fail('progress', 'close() never ended');
}

function inTime({ clock }, promise) {
  return new Promise((resolve, reject) => {
    const timer = clock.setTimer(() => resolve(false), PATIENCE);
    promise.finally(() => timer.cancel()).then(() => resolve(true), reject);
  });
}
