// The least that a lock on ioredis can do: SET NX PX, then compare and delete. It cannot wait.
import { randomUUID } from 'node:crypto';
import { Redis } from 'ioredis';

const LEASE = 30_000;
const COMPARE_AND_DELETE = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end";

export async function open({ url }, { redisOptions }) {
  const redis = new Redis(url, { ...redisOptions });
  const sha = await redis.script('LOAD', COMPARE_AND_DELETE);
  return (name) => {
    const token = randomUUID();
    return {
      acquire: () => redis.set(name, token, 'PX', LEASE, 'NX'),
      release(reply) {
        if (reply !== 'OK') throw new Error(`${name} was not free`);
        return redis.evalsha(sha, 1, name, token);
      },
    };
  };
}
