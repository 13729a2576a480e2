// The least that a lock on ioredis can do: SET NX PX, then compare and delete. It cannot wait.
import { randomUUID } from 'node:crypto';
import { connect } from '../connect.js';

const LEASE = 30_000;
const COMPARE_AND_DELETE = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end";

export async function open([target], { redisOptions }) {
  const redis = connect(target, redisOptions);
  await redis.ping();
  const servers = target.isCluster ? redis.nodes('master') : [redis];
  const [sha] = await Promise.all(servers.map((server) => server.script('LOAD', COMPARE_AND_DELETE)));
  function lock(name) {
    const token = randomUUID();
    return {
      acquire: () => redis.set(name, token, 'PX', LEASE, 'NX'),
      release(reply) {
        if (reply !== 'OK') throw new Error(`${name} was not free`);
        return redis.evalsha(sha, 1, name, token);
      },
    };
  }
  return { guardFor: { lock }, close: () => redis.disconnect() };
}
