// A count is set, some tasks count it down, and others wait for it.
import { inTasks, randomSignal, spendTime } from '../attempt.js';

export const latches = {
  async run(world) {
    const { random, requests } = world;
    const size = random.between(1, 3);
    let begun = 0;
    let confirmed = 0;

    /** Resolves to `{ value }`, or to undefined if the call failed. */
    async function call(host, type, options, act) {
      const request = requests.begin(host, { type, claims: [] }, options);
      world.meddle();
      try {
        const value = await act(host.client.getCountDownLatch('a'));
        requests.end(request);
        return { value };
      } catch (error) {
        requests.end(request, error);
        return undefined;
      }
    }

    async function countDown(host) {
      await spendTime(world, host);
      begun++;
      if (await call(host, 'countDown', { wait: 0 }, (latch) => latch.countDown())) confirmed++;
    }

    async function wait(host) {
      const options = { wait: random.pick([undefined, undefined, 0, 5, 1000]), signal: randomSignal(world, host) };
      const passed = await call(host, 'latch', options, (latch) => latch.await(options));
      if (!passed?.value) return;
      world.count('grant: latch');
      if (begun < size) world.fail('exclusion', `${host.name} passed a latch after ${begun} of ${size} steps`);
    }

    /** Where a step may not have counted, an operator opens the latch. */
    async function rescue() {
      world.faults.stop();
      await world.clock.sleep(2 * world.options.commandTimeout);
      await world.connectOperator().getCountDownLatch('a').delete();
    }

    const set = await call(random.pick(world.hosts), 'trySetCount', { wait: 0 }, (latch) => latch.trySetCount(size));
    if (!set) return await rescue();
    if (!set.value) world.fail('errors', 'the only trySetCount was false');
    const counted = inTasks(world, size, countDown).then(() => confirmed < size && rescue());
    await Promise.all([counted, inTasks(world, random.between(1, 4), wait)]);
  },
};
