import { nameOf } from './settings.js';

/** What the holders of one resource may weigh together. */
export const CAPACITY = 60_000;

const readWrite = (client, [resource]) => client.getReadWriteLock(nameOf(resource));

/**
 * The workload and the checker know a lock type only by its row.
 * - `open(client, resources)`: `{ lock, reader? }`, where `reader` is what the lock downgrades to.
 * - `members`: how many resources it takes.
 * - `weight`: how much of each one's capacity.
 * - `crowd`: the most flows of one task that ask for it at once.
 * - `ordered`: it promises strict arrival order.
 */
export const lockTypes = [
  { title: 'plain', crowd: 150, open: (client, [resource]) => ({ lock: client.getLock(nameOf(resource)) }) },
  { title: 'fair', ordered: true, open: (client, [resource]) => ({ lock: client.getFairLock(nameOf(resource)) }) },
  {
    title: 'read',
    crowd: 40,
    ordered: true,
    weight: 1,
    open: (...where) => ({ lock: readWrite(...where).readLock() }),
  },
  {
    title: 'write',
    ordered: true,
    open(client, resources) {
      const pair = readWrite(client, resources);
      return { lock: pair.writeLock(), reader: pair.readLock() };
    },
  },
  {
    title: 'multi',
    crowd: 2,
    members: 2,
    open: (client, resources) => ({ lock: client.getMultiLock(resources.map(nameOf)) }),
  },
].map((row, index) => ({ index, crowd: 4, members: 1, weight: CAPACITY, ordered: false, ...row }));
