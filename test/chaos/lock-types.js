import { MONITOR, nameOf, PERMITS, QUORUM, QUORUM_NAMES, SEMAPHORE, SPIN } from './settings.js';

/** What the holders of one resource may weigh together. */
export const CAPACITY = 60_000;

const readWrite = (client, [resource], options) => client.getReadWriteLock(nameOf(resource), options);

/** Opens the lock that the client's method `factory` makes. */
const madeBy =
  (factory, options) =>
  (client, [resource], owner) => ({ lock: client[factory](nameOf(resource), { ...options, owner }) });

const writeSide = (options) => (client, resources) => {
  const pair = readWrite(client, resources, options);
  return { lock: pair.writeLock(), reader: pair.readLock() };
};

const withCondition =
  (open) =>
  (...where) => {
    const { lock } = open(...where);
    return { lock, condition: lock.newCondition() };
  };

const permits = (count) => ({
  title: `${count}-permit`,
  resource: SEMAPHORE,
  weight: (count * CAPACITY) / PERMITS,
  ordered: true,
  reentrant: false,
  open(client) {
    const semaphore = client.getSemaphore(nameOf(SEMAPHORE), PERMITS);
    return { lock: { lock: (terms) => semaphore.acquire(count, terms), isLocked: () => semaphore.availablePermits() } };
  },
});

const owned = { owned: true, reentrant: false, crowd: 2 };

/**
 * The workload and the checker know a lock type only by its row.
 * - `open(client, resources, owner, clients)`: `{ lock, reader?, condition? }`, where `reader` is what the lock
 *   downgrades to. There are several `clients` only on independent servers.
 * - `resource`: the side resource that it takes. Without one it plays at the tables.
 * - `members`: how many resources it takes.
 * - `weight`: how much of each one's capacity.
 * - `crowd`: the most flows of one task that ask for it at once.
 * - `ordered`: it promises strict arrival order.
 * - `fenced`: its holds have tokens.
 * - `owned`: it is opened for a named owner.
 * - `reentrant`: its holder can nest a hold in another.
 * - `independent`: it needs independent servers, where no other type plays.
 */
export const lockTypes = [
  { title: 'plain', crowd: 150, open: madeBy('getLock') },
  { title: 'fair', ordered: true, open: madeBy('getFairLock') },
  {
    title: 'read',
    crowd: 40,
    ordered: true,
    weight: 1,
    open: (client, resources) => ({ lock: readWrite(client, resources).readLock() }),
  },
  { title: 'write', ordered: true, open: writeSide() },
  {
    title: 'multi',
    crowd: 2,
    members: 2,
    open: (client, resources) => ({ lock: client.getMultiLock(resources.map(nameOf)) }),
  },
  {
    title: 'sorted multi',
    crowd: 2,
    members: 2,
    open: (client, resources) => ({ lock: client.getMultiLock(resources.map(nameOf).sort()) }),
  },
  { title: 'fenced', fenced: true, crowd: 20, open: madeBy('getFencedLock') },
  { title: 'fenced fair', fenced: true, ordered: true, open: madeBy('getFairLock', { fenced: true }) },
  { title: 'fenced write', fenced: true, ordered: true, open: writeSide({ fenced: true }) },
  { title: 'owned', ...owned, open: madeBy('getLock') },
  { title: 'owned fenced', ...owned, fenced: true, open: madeBy('getFencedLock') },
  { title: 'write condition', open: withCondition(writeSide()) },
  { title: 'condition', resource: MONITOR, open: withCondition(madeBy('getLock')) },
  { title: 'fenced condition', resource: MONITOR, fenced: true, open: withCondition(madeBy('getFencedLock')) },
  permits(1),
  permits(2),
  permits(4),
  { title: 'spin', resource: SPIN, crowd: 2, open: madeBy('getSpinLock') },
  { title: 'owned spin', resource: SPIN, ...owned, open: madeBy('getSpinLock') },
  {
    title: 'red',
    resource: QUORUM,
    crowd: 2,
    open: (client) => ({ lock: client.getRedLock(QUORUM_NAMES.map((name) => client.getLock(name))) }),
  },
  // Whoever has two of a RedLock's three members shuts it out.
  {
    title: 'majority',
    resource: QUORUM,
    crowd: 1,
    open: (client) => ({ lock: client.getMultiLock(QUORUM_NAMES.slice(1)) }),
  },
  {
    title: 'independent red',
    independent: true,
    crowd: 2,
    open: (client, [resource], _, clients) => ({
      lock: client.getRedLock(clients.map((each) => each.getLock(nameOf(resource)))),
    }),
  },
].map((row, index) => ({ index, crowd: 4, members: 1, weight: CAPACITY, reentrant: true, ...row }));
