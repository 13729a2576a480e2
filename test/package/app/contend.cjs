const assert = require('node:assert/strict');

/** Two clients of the given build take turns, one of them made from an ioredis client of the application. */
module.exports = async function contend({ createClient, LockTimeoutError }, Redis) {
  const redis = new Redis(process.env.REDIS_URL);
  const [first, second] = [createClient(redis), createClient(process.env.REDIS_URL)];
  try {
    await first.getLock('job').withLock(async () => {
      await assert.rejects(second.getLock('job').lock({ wait: 20 }), LockTimeoutError);
      assert.equal(await first.getLock('job').withLock(() => 're-entered'), 're-entered');
    });
    return await second.getLock('job').withLock(() => 'took turns');
  } finally {
    await Promise.all([first.close(), second.close()]);
    redis.disconnect();
  }
};
