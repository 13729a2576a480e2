// Each opens a lock for one call. Besides the `lock`, it says what the checks may expect:
// - `claims`: what a hold takes (see checks/exclusion.js);
// - `queues`: it waits in the server's queue and is handed the lock;
// - `ordered`: it joins that queue as soon as it is asked for;
// - `fenced`: its holds have tokens.
import { READER } from './checks/exclusion.js';

const whole = (...names) => names.map((name) => ({ name, share: 1 }));
const queued = (type, name, lock, more) => ({ type, lock, claims: whole(name), queues: true, ordered: true, ...more });

export const plain = ({ client }, name) => queued('plain', name, client.getLock(name), { ordered: false });
export const fair = ({ client }, name) => queued('fair', name, client.getFairLock(name));
export const fenced = ({ client }, name) => queued('fenced', name, client.getFencedLock(name), { fenced: true });

export function read({ client }, name) {
  return queued('read', name, client.getReadWriteLock(name).readLock(), { claims: [{ name, share: READER }] });
}

export function write({ client }, name) {
  const pair = client.getReadWriteLock(name);
  return queued('write', name, pair.writeLock(), { readSide: pair.readLock() });
}

export function owned({ client }, name, owner) {
  const lock = client.getLock(name, { owner, fenced: true });
  return queued('named owner', name, lock, { party: owner, fenced: true, named: true });
}

export function multi({ client }, names) {
  return { type: 'multi', lock: client.getMultiLock(names), claims: whole(...names) };
}

export function spin({ client }, name) {
  return { type: 'spin', lock: client.getSpinLock(name), claims: whole(name) };
}

export function redLock({ client, clients }, name) {
  return { type: 'RedLock', lock: client.getRedLock(clients.map((each) => each.getLock(name))), claims: whole(name) };
}

/** Some permits, in the shape of a lock. */
export function permits({ client }, name, count, size) {
  const semaphore = client.getSemaphore(name, size);
  const lock = {
    lock: (options) => semaphore.acquire(count, options),
    withLock: (work, options) => semaphore.withPermits(count, work, options),
  };
  return queued('permits', name, lock, { claims: [{ name, share: count / size }] });
}
