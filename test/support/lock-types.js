/**
 * What the contract suite needs to know of a lock type.
 * - `open(client, name)`: the lock under test.
 * - `openRival(client, name)`: a lock that it excludes and is excluded by.
 * - `memberNames(name)`, `mode`: what its events and errors report.
 * - `exclusive`: it excludes its own kind too.
 * - `pushesLoss`: a forced-out holder is told at once, rather than at its next renewal.
 * - `leavesNoKey`: nothing stays in Redis once it is free.
 */
export function lockType(traits) {
  return {
    openRival: traits.open,
    memberNames: (name) => [name],
    mode: 'exclusive',
    exclusive: true,
    pushesLoss: true,
    leavesNoKey: true,
    ...traits,
  };
}

const readSide = (client, name) => client.getReadWriteLock(name).readLock();
const writeSide = (client, name) => client.getReadWriteLock(name).writeLock();
const twoMembers = (name) => [`${name}:a`, `${name}:b`];

export const lockTypes = [
  lockType({ title: 'plain lock', open: (client, name) => client.getLock(name) }),
  lockType({ title: 'fair lock', open: (client, name) => client.getFairLock(name) }),
  lockType({ title: 'read lock', open: readSide, openRival: writeSide, mode: 'read', exclusive: false }),
  lockType({ title: 'write lock', open: writeSide }),
  lockType({
    title: 'multi-lock',
    open: (client, name) => client.getMultiLock(twoMembers(name)),
    memberNames: twoMembers,
  }),
];
