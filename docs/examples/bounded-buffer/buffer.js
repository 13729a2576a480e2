/** A queue of at most `capacity` strings in the Redis list `key`, shared by any number of processes. */
export function createBuffer({ baton, redis, key, capacity }) {
  const lock = baton.getLock(key);
  const notFull = lock.newCondition('not-full');
  const notEmpty = lock.newCondition('not-empty');

  /** Waits for room. Resolves to the number of items that the buffer then holds. */
  function put(item) {
    return lock.withLock(async () => {
      // Always wait in a loop: a wake-up can be spurious, or another producer can get in first.
      while ((await redis.llen(key)) >= capacity) await notFull.await();
      const length = await redis.rpush(key, item);
      await notEmpty.signal();
      return length;
    });
  }

  /** Waits for an item. */
  function take() {
    return lock.withLock(async () => {
      while ((await redis.llen(key)) === 0) await notEmpty.await();
      const item = await redis.lpop(key);
      await notFull.signal();
      return item;
    });
  }

  return { put, take };
}
