// The commands that change a lock. Each may run twice, late or out of order.

import type { Acquire, Command, LockSpec, Release, Renew, Reply } from '../../core/backend.js';
import { KeyClashError } from '../../errors.js';
import { type Answer, type CallContext, GONE, OK, type Operation, REFUSED } from './call.js';
import { Entry, entriesOf } from './entry.js';
import { LAPSE, type MemoryLock } from './lock.js';
import { admitOwner, grantFromHead, isDead, untilNextExpiry } from './queue.js';

type CommandOf<Verb> = Extract<Command, { verb: Verb }>;

/** The id of a withdrawn request still names the hold that its sharers keep. So it is remembered with this prefix. */
const WITHDRAWN = '~';

/** One command's view of its lock, its request and its call. */
interface Step extends Operation {
  readonly lock: MemoryLock;
  readonly call: CallContext;
}

export function change(lock: MemoryLock, operation: Operation, call: CallContext): Answer {
  const { spec, id, doubted, command } = operation;
  const step = { spec, id, doubted, command, lock, call };
  lock.dropLapsedHolders(call);
  switch (command.verb) {
    case 'acquire':
      return acquire(step, command);
    case 'renew':
      return renew(step, command);
    case 'release':
      return release(step, command);
    case 'evict':
      return evict(step);
    case 'park':
      return park(step, command);
    case 'wake':
      return wake(step, command);
    case 'signal':
      return once(step, () => signal(step, command));
    case 'count':
      return once(step, () => count(step, command));
    default:
      throw new TypeError(`The command ${command.verb} changes no lock.`);
  }
}

/** A name is a lock, a semaphore or a latch for as long as it is in use. */
export function clashWith(lock: MemoryLock, spec: LockSpec): KeyClashError | undefined {
  if (!lock.inUse || (lock.kind === spec.kind && lock.permits === spec.permits)) return undefined;
  const use = lock.kind === 'semaphore' ? `a semaphore of ${lock.permits} permits` : `a ${lock.kind}`;
  return new KeyClashError(spec.name, `the name is in use as ${use}. Use it the same way, or choose another.`);
}

/** Makes an unused name what the request takes it for. */
function claimName({ lock, spec }: Step): KeyClashError | undefined {
  const clash = clashWith(lock, spec);
  if (clash) return clash;
  lock.kind = spec.kind;
  lock.permits = spec.permits;
  return undefined;
}

function acquire(step: Step, terms: Pick<Acquire, 'lease' | 'pushedLease' | 'last'>): Answer {
  const { lock, id, spec, call } = step;
  const known = lock.find(id, call.now);
  const refusal = answerToLateCopy(step) ?? (known ? undefined : claimName(step));
  if (refusal) return refusal;
  const client = lock.checkIn(call);
  const entry = known ?? new Entry(id, client, spec, terms.last ? terms.lease : pushedLease(terms));
  if (!known) lock.enqueue(entry, call.now);
  grantFromHead(lock, call, id);
  if (entry.list === lock.queue) admitOwner(lock, entry, call.now);

  const holder = findHolder(step);
  if (holder) return keep(step, holder, known ? 'found' : 'granted', terms.lease, spec.fenced);
  if (terms.last) {
    const undecided = call.budget.unfinished;
    // A request that has waited keeps its place until it is decided.
    if (undecided && known) return 'late';
    lock.drop(entry);
    grantFromHead(lock, call);
    return undecided ? 'late' : REFUSED;
  }
  const checkIn = entry.list === lock.queue ? untilNextExpiry(lock, call.now) : LAPSE;
  if (known) return { outcome: 'waiting', checkIn };
  return { outcome: 'queued', checkIn, ahead: (entry.previous ?? lock.holders.last)?.id };
}

function renew(step: Step, { lease, fenced, announce, downgrade }: Renew): Answer {
  const { lock, call } = step;
  const holder = findHolder(step);
  const reply = holder ? keep(step, holder, 'ok', lease, fenced) : GONE;
  if (holder) {
    if (announce) for (const id of takersOf(holder)) call.tell({ kind: 'extended', id, lease });
    else lock.checkIn(call);
    if (downgrade) lock.downgrade(holder);
  }
  grantFromHead(lock, call);
  return reply;
}

function release({ lock, id, doubted, call }: Step, { forAll }: Release): Answer {
  if (lock.remembered.has(id)) return GONE;
  const entry = lock.find(id, call.now);
  if (entry?.sharers.size === 0) {
    lock.drop(entry);
  } else if (entry && forAll) {
    forceOut(lock, entry, call);
  } else if (entry?.id === id) {
    entry.withdrawn = true;
    if (doubted && !lock.remembered.has(WITHDRAWN + id)) lock.remember(WITHDRAWN + id, REFUSED, call);
    return OK;
  } else if (entry) {
    lock.unshare(entry, id);
    if (entry.withdrawn && entry.sharers.size === 0) lock.drop(entry);
  }
  if (doubted) lock.remember(id, REFUSED, call);
  grantFromHead(lock, call);
  return entry ? OK : GONE;
}

function evict(step: Step): Answer {
  const holder = findHolder(step);
  if (holder) forceOut(step.lock, holder, step.call);
  grantFromHead(step.lock, step.call);
  return holder ? OK : GONE;
}

/** Its later check-ins are acquires, so a request that the lock has forgotten wakes rather than miss a signal. */
function park(step: Step, terms: CommandOf<'park'>): Answer {
  const { lock, id, spec, call } = step;
  if (!lock.find(id, call.now) && !answerToLateCopy(step)) {
    const clash = claimName(step);
    if (clash) return clash;
    dropDead(step, terms.condition);
    lock.enqueue(new Entry(id, lock.checkIn(call), spec, pushedLease(terms)), call.now, terms.condition);
  }
  return acquire(step, { ...terms, last: false });
}

function wake({ lock, id, call }: Step, { condition }: CommandOf<'wake'>): Answer {
  const entry = lock.find(id, call.now);
  if (entry?.condition === condition) {
    entry.unsignalled = true;
    lock.enqueue(entry, call.now);
  }
  lock.checkIn(call);
  grantFromHead(lock, call);
  return !entry || (entry.id === id && entry.unsignalled) ? OK : GONE;
}

function signal({ lock, call }: Step, { condition, all }: CommandOf<'signal'>): Answer {
  let answer: Answer = OK;
  let step = 0;
  for (const entry of entriesOf(lock.conditions.get(condition))) {
    if (!call.budget.allows(++step)) {
      answer = 'late';
      break;
    }
    if (isDead(entry, call)) {
      lock.drop(entry);
    } else {
      lock.enqueue(entry, call.now);
      if (!all) break;
    }
  }
  grantFromHead(lock, call);
  return answer;
}

function count(step: Step, { set, clear }: CommandOf<'count'>): Answer {
  const { lock, call } = step;
  const clash = claimName(step);
  if (clash) return clash;
  if (set === undefined ? lock.count === 0 : lock.count > 0) return GONE;
  if (set !== undefined) {
    // Those who waited for the last count must all have passed before the latch shuts again.
    grantFromHead(lock, call);
    if (lock.queue.size > 0) return 'late';
  }
  lock.count = set ?? (clear ? 0 : lock.count - 1);
  grantFromHead(lock, call);
  return OK;
}

/** For a command that must count once, however often it is sent. */
function once({ lock, id, call }: Step, act: () => Answer): Answer {
  const earlier = lock.remembered.get(id);
  if (earlier) return earlier.answer;
  const answer = act();
  if (answer !== 'late') lock.remember(id, answer, call);
  return answer;
}

function answerToLateCopy({ lock: { remembered }, id }: Step): Answer | undefined {
  return (remembered.get(id) ?? remembered.get(WITHDRAWN + id))?.answer;
}

function pushedLease(terms: Pick<Acquire, 'lease' | 'pushedLease'>): number {
  return Math.min(terms.lease, terms.pushedLease);
}

/** The hold that the request has or shares. */
function findHolder({ lock, id, call }: Step): Entry | undefined {
  const entry = lock.find(id, call.now);
  return entry && lock.holds(entry) ? entry : undefined;
}

/** Prolongs a hold, and gives it a token if only now one is wanted. */
function keep(step: Step, holder: Entry, outcome: Reply['outcome'], lease: number, fenced: boolean): Reply {
  const { lock, id, call } = step;
  lock.prolong(holder, id, call.now + lease);
  if (fenced && holder.token === undefined) lock.issueToken(holder, call.now);
  return { outcome, token: holder.token };
}

function takersOf(holder: Entry): string[] {
  return [holder.id, ...holder.sharers.keys()];
}

function forceOut(lock: MemoryLock, holder: Entry, call: CallContext): void {
  for (const id of takersOf(holder)) call.tell({ kind: 'evicted', id });
  lock.drop(holder);
}

/** Drops the dead requests at the head of a condition's list. */
function dropDead({ lock, call }: Step, condition: string): void {
  let step = 0;
  for (const entry of entriesOf(lock.conditions.get(condition))) {
    if (!call.budget.allows(++step) || !isDead(entry, call)) return;
    lock.drop(entry);
  }
}
