// Consumers wait at a condition for the items that producers bring.
import { attempt, inTasks, randomSignal } from '../attempt.js';
import * as types from '../lock-types.js';

export const conditions = {
  async run(world) {
    const { random } = world;
    const open = random.pick([types.plain, types.plain, types.plain, types.fair, types.fenced, types.write]);
    const count = random.between(1, 3);
    const lease = random.pick([undefined, undefined, 4000]);
    let items = 0;
    let waiting = count;
    // A task that failed may have brought no item, or used up a signal.
    let sound = true;

    async function locked(host, work) {
      if (!(await attempt(world, host, { ...open(host, 'a'), atCondition: true }, work, { lease }))) sound = false;
    }

    async function consume(hold, { host, lock, options }) {
      options.signal = randomSignal(world, host);
      while (items === 0) {
        const wait = random.pick([undefined, undefined, undefined, 2, 300]);
        const signalled = await lock.newCondition().await({ wait, signal: options.signal });
        world.count(signalled ? 'step: woken by a signal' : 'step: woken by a timeout');
        if (signalled || wait !== undefined) continue;
        world.fail('errors', `${host.name}'s wait at a condition timed out without a limit`);
      }
      if (hold.isValid()) items--;
    }

    async function produce(hold, { lock }) {
      if (hold.isValid()) items++;
      await lock.newCondition()[random.pick(['signal', 'signal', 'signalAll'])]();
    }

    /** Lets every consumer go, but only if a failure can explain why one still waits. */
    async function rescue() {
      while (waiting > 0 && sound) await world.clock.sleep(1000);
      if (waiting === 0) return;
      world.faults.stop();
      const lock = world.connectOperator().getLock('a');
      await lock.withLock(() => {
        items = Infinity;
        return lock.newCondition().signalAll();
      });
    }

    await Promise.all([
      inTasks(world, count, (host) => locked(host, consume).then(() => waiting--)),
      inTasks(world, count, (host) => locked(host, produce)).then(rescue),
    ]);
  },
};
