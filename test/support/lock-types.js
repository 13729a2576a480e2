import { randomUUID } from 'node:crypto';

/**
 * What the contract suite needs to know of a lock type.
 * - `open(client, name)`: the lock under test.
 * - `openRival(client, name)`: a lock that it excludes and is excluded by.
 * - `memberNames(name)`, `mode`: what its events and errors report.
 * - `exclusive`: it excludes its own kind too.
 * - `pushesLoss`: a forced-out holder is told at once, rather than at its next renewal.
 * - `leavesNoKey`: nothing stays in Redis once it is free.
 * - `queues`: it waits in Redis and is handed the lock, rather than asking again and again.
 * - `remembersCancels`: Redis refuses a request that arrives after it was withdrawn. A plain string key cannot.
 * - `majority`: its calls do not wait for the last of its members.
 * - `namedOwner`: a string holds it, not a flow, so re-entries are not counted and close() leaves it alone.
 * - `faults`: the files of test/faults that it runs, for a type that is in other ways the same as one that runs all.
 */
export function lockType(traits) {
  return {
    openRival: traits.open,
    memberNames: (name) => [name],
    mode: 'exclusive',
    exclusive: true,
    pushesLoss: true,
    leavesNoKey: true,
    queues: true,
    remembersCancels: true,
    majority: false,
    namedOwner: false,
    ...traits,
  };
}

const readSide = (client, name) => client.getReadWriteLock(name).readLock();
const writeSide = (client, name) => client.getReadWriteLock(name).writeLock();
const twoMembers = (name) => [`${name}:a`, `${name}:b`];
const threeMembers = (name) => [...twoMembers(name), `${name}:c`];
// A spin lock's name is its key. This one lies in the slot, and under the ACL pattern, of the other types' keys.
const spinKey = (name) => `baton:{${name}}:spin`;

/** The types that differ only in what they ask of the queue in Redis. */
export const queuedTypes = [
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

export const spinLock = lockType({
  title: 'spin lock',
  open: (client, name) => client.getSpinLock(spinKey(name)),
  memberNames: (name) => [spinKey(name)],
  pushesLoss: false,
  remembersCancels: false,
  queues: false,
});

/** The types that a flow holds. */
export const lockTypes = [
  ...queuedTypes,
  lockType({
    title: 'fenced lock',
    open: (client, name) => client.getFencedLock(name),
    leavesNoKey: false,
    faults: ['outliving', 'server'],
  }),
  spinLock,
  lockType({
    title: 'RedLock',
    open: (client, name) => client.getRedLock(threeMembers(name).map((member) => client.getLock(member))),
    memberNames: threeMembers,
    majority: true,
    queues: false,
    faults: ['closing', 'errors', 'lost-while-working', 'outliving'],
  }),
];

/** How many keys stay when one lock of each of those types has been used. */
export const LASTING_KEYS = lockTypes.filter((type) => !type.leavesNoKey).length;

export const allTypes = [
  ...lockTypes,
  // Each object is an owner of its own, so that two of them are rivals as they are for the other types.
  lockType({
    title: 'named-owner lock',
    open: (client, name) => client.getLock(name, { owner: randomUUID() }),
    namedOwner: true,
    faults: ['outliving'],
  }),
];
