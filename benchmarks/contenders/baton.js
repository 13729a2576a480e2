import { createClient } from '../load-baton.js';

const guard = (lock) => ({ acquire: () => lock.lock(), release: () => lock.unlock() });

export function open(targets) {
  const clients = targets.map(({ url }) => createClient(url));
  const [client] = clients;
  const guardFor = {
    lock: (name) => guard(client.getLock(name)),
    fair: (name) => guard(client.getFairLock(name)),
    fenced: (name) => guard(client.getFencedLock(name)),
    spin: (name) => guard(client.getSpinLock(name)),
    owner: (name, { task }) => guard(client.getLock(name, { owner: `task-${task}` })),
    multi: (names) => guard(client.getMultiLock(names)),
    red: (name) => guard(client.getRedLock(clients.map((each) => each.getLock(name)))),
    'read-write'(name) {
      const lock = client.getReadWriteLock(name);
      return { ...guard(lock.writeLock()), forReading: guard(lock.readLock()) };
    },
    semaphore(name, { permits }) {
      const semaphore = client.getSemaphore(name, permits);
      return { acquire: () => semaphore.acquire(), release: (hold) => hold.release() };
    },
    latch: (name, job) => turnByLatches(client, name, job),
    condition: (name, job) => turnByCondition(client, name, job),
  };
  return { guardFor, close: () => Promise.all(clients.map((each) => each.close({ grace: 0 }))) };
}

/** Players 0 and 1 each wait at a latch of their own, close it behind them, and open the other's. */
async function turnByLatches(client, name, { task: player }) {
  const [mine, theirs] = [player, 1 - player].map((owner) => client.getCountDownLatch(`${name}:${owner}`));
  if (player === 1) await mine.trySetCount(1);
  return {
    async acquire() {
      await mine.await();
      if (!(await mine.trySetCount(1))) throw new Error('a latch let its waiter through early');
    },
    release: () => theirs.countDown(),
  };
}

/** Players 0 and 1 wait on one condition until a key says that it is their turn. */
function turnByCondition(client, name, { task: player, redis }) {
  const lock = client.getLock(name);
  const condition = lock.newCondition();
  const turnKey = `${name}:turn`;
  return {
    async acquire() {
      const hold = await lock.lock();
      while (Number(await redis.get(turnKey)) !== player) await condition.await();
      return hold;
    },
    async release(hold) {
      await redis.set(turnKey, 1 - player);
      await hold.run(() => condition.signal());
      await hold.release();
    },
  };
}
