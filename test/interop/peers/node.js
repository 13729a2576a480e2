// The Node side of the protocol in ../peer.js.
import { createInterface } from 'node:readline';
import { Cluster, Redis } from 'ioredis';
import { createClient, LockTimeoutError } from 'redis-baton';
import { contest } from './contest.js';

let client;
let redis;
/** Each owner's open holds, oldest first. */
const holds = new Map();
const holdsOf = (owner) => holds.get(owner) ?? holds.set(owner, []).get(owner);

const openers = {
  plain: (name) => client.getLock(name),
  fenced: (name) => client.getFencedLock(name),
  fair: (name) => client.getFairLock(name),
  read: (name) => client.getReadWriteLock(name).readLock(),
  write: (name) => client.getReadWriteLock(name).writeLock(),
  multi: (name) => client.getMultiLock(`${name}:a`, open('fair', `${name}:b`), open('write', `${name}:c`)),
  unsorted: (name) => client.getMultiLock(`${name}:b`, `${name}:a`),
};
const open = (type, name) => openers[type](name);

const verbs = {
  async connect(url, isCluster, watchdogTimeout) {
    client = createClient(url, { redisson: true, watchdogTimeout: Number(watchdogTimeout) });
    redis = isCluster === 'true' ? new Cluster([url]) : new Redis(url);
    await Promise.all([client.describeServers(), redis.ping()]);
  },
  async disconnect() {
    redis.disconnect();
    await client.close({ grace: 0 });
  },
  async lock(type, name, owner, wait, lease) {
    const take = () => open(type, name).lock({ wait: Number(wait), lease: Number(lease) });
    const outer = holdsOf(owner).at(-1)?.hold;
    try {
      const hold = await (outer ? outer.run(take) : client.detached(take));
      holdsOf(owner).push({ type, hold });
      return { at: Date.now(), token: hold.token };
    } catch (error) {
      if (error instanceof LockTimeoutError) return null;
      throw error;
    }
  },
  async unlock(type, _name, owner) {
    const own = holdsOf(owner);
    const index = own.findLastIndex((entry) => entry.type === type);
    await own.splice(index, 1)[0].hold.release();
    return Date.now();
  },
  isHeld: (type, _name, owner) => holdsOf(owner).some((entry) => entry.type === type && entry.hold.isValid()),
  async isWaiting(type, name) {
    const names = type === 'multi' ? [`${name}:a`, `${name}:b`, `${name}:c`] : [name];
    const locks = await Promise.all(names.map((member) => client.inspect(member)));
    return locks.some(({ waiters }) => waiters.length > 0);
  },
  isLocked: (type, name) => open(type, name).isLocked(),
  forceUnlock: (type, name) => open(type, name).forceUnlock(),
  contend(types, name, ...rest) {
    const [tasks, works, start, end] = rest.map((text) => JSON.parse(text));
    return contest({ open, redis, types: types.split(','), name, tasks, works, start, end });
  },
};

createInterface(process.stdin)
  .on('line', async (line) => {
    const [id, verb, ...args] = line.split('\t');
    try {
      console.log(`${id}\tok\t${JSON.stringify((await verbs[verb](...args)) ?? null)}`);
    } catch (error) {
      console.log(`${id}\terror\t${String(error).replace(/\s+/g, ' ')}`);
    }
  })
  .on('close', () => process.exit());
