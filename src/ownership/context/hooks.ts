// All use of V8's promise hooks. They pass each flow from one `await` of its function to the next, and then to
// whoever awaits that function. AsyncLocalStorage cannot: nothing comes back out of it, and `enterWith` leaks.
//
// Here and in job.ts, objects are compared with undefined: V8 takes a dozen instructions to find one truthy.

import v8 from 'node:v8';
import { ignore, RESOLVED } from '../../support/promises.js';
import { Flow, type FlowEntry } from './flow.js';
import { Job, resumeIn, returnThrough } from './job.js';
import {
  dropSubscriber,
  infoOf,
  isInfo,
  newInfo,
  nextEvent,
  noteAwait,
  type PromiseInfo,
  readNote,
  SETTLED,
  writeNote,
} from './promise-info.js';
import { currentScope } from './scope.js';
import { functionBehind } from './stack.js';

/** The note on the jobs that this module queues. */
const OURS = newInfo();

/** Undefined while the running code has nothing to do with a flow. */
export let job: Job | undefined;
/** False on Bun, once that has been found out. */
export let hasHooks = true;
/** Rises whenever the hooks go off, after which they have lost track of every flow. */
export let epoch = 0;
let stop: (() => void) | undefined;
let scopeWatchers = 0;

// Of the running job: the root that only subscriptions have followed, the root before it, and the last subscriber.
let root: object | undefined;
let formerRoot: object | undefined;
let subscriber: object | undefined;
// `await 5` wraps the 5 in a promise whose parent is the function's own, and which settles at once. So a
// subscription is recorded only at the next event, which shows whether it was one.
let pending: object | undefined;
let pendingParent: object | undefined;
let wrapper: object | undefined;
let wrapperParent: object | undefined;
/** The last subscriber that the job before the running one made. */
let lastSubscriber: object | undefined;
/** How many queued jobs are going to ask for it. */
let linking = 0;

/** A promise whose flow goes to subscribers that the hooks may not have seen. See `queueAhead`. */
let unseen: PromiseInfo | undefined;
/** The subscriber of that promise whose job is running. */
let unseenCallback: PromiseInfo | undefined;
let queuedAhead = false;

export function startHooks(): void {
  if (stop || !hasHooks) return;
  writeNote(RESOLVED, SETTLED);
  try {
    stop = v8.promiseHooks.createHook({ init, settled, before, after }) as () => void;
  } catch {
    hasHooks = false;
  }
}

export function stopHooks(): void {
  stop?.();
  stop = job = unseen = lastSubscriber = pending = undefined;
  forgetJob();
  epoch++;
}

/** While anyone watches, each promise that a scope's code makes counts as its activity. */
export function watchScopes(change: 1 | -1): void {
  scopeWatchers += change;
}

/** Sets the running job, and returns the one before. Without one, new promises are not taken for the caller's. */
export function switchJob(next: Job | undefined): Job | undefined {
  recordPending();
  const former = job;
  job = next;
  return former;
}

/** Marks `promise` as Baton's. Whoever awaits it gets `entry`. */
export function follow(promise: object, entry?: FlowEntry): PromiseInfo {
  recordPending();
  const info = infoOf(promise, 'attempt');
  root = formerRoot = undefined;
  if (entry !== undefined) returnThrough(info, new Flow(entry));
  return info;
}

/** The function of `promise` has returned it, so no later `await` in this job is taken for that function's. */
export function noteReturned(promise: object): void {
  recordPending();
  infoOf(promise, 'tracked').returnedBy ||= nextEvent();
}

function init(promise: object, parent: object | undefined): void {
  if (scopeWatchers > 0) for (let scope = currentScope(); scope; scope = scope.outer) scope.activity++;
  recordPending();
  if (parent !== undefined) {
    pending = promise;
    pendingParent = parent;
  } else {
    formerRoot = root;
    root = promise;
    subscriber = undefined;
    if (job !== undefined && job.context !== undefined) job.made(infoOf(promise, 'tracked'), 'made');
  }
}

function recordPending(): void {
  if (pending !== undefined) subscribe(pending);
}

function subscribe(promise: object): void {
  const parent = pendingParent as object;
  const isAwait = parent === wrapper;
  if (isAwait || parent === root || parent === subscriber) root = undefined;
  if (root !== undefined || linking > 0) subscriber = promise;
  pending = pendingParent = undefined;
  const note = isAwait ? SETTLED : readNote(parent);
  if (note === undefined) writeNote(parent, promise);
  const known = note === undefined || note === SETTLED ? undefined : infoOf(parent);
  if (known === undefined && root === undefined && job?.context === undefined) return;

  const info = newInfo();
  writeNote(promise, info);
  if (root !== undefined) info.combinator = infoOf(root, 'tracked');
  info.parent = known;
  info.immediate = known === undefined ? note === SETTLED : known.settled;
  const caller = isAwait ? readNote(wrapperParent as object) : undefined;
  if (isInfo(caller) && caller.context !== undefined) noteAwait(info, caller);
  if (known?.next !== undefined) {
    known.second = info;
  } else if (known !== undefined) {
    known.next = info;
    known.returnedBy ||= info.order;
    if (known.returned !== undefined && known.returned.state !== 'joining') returnThrough(known, known.returned);
  }
  job?.made(info, 'subscribed');
}

function settled(promise: object): void {
  if (promise === pending) {
    wrapper = promise;
    wrapperParent = pendingParent;
    pending = undefined;
    return;
  }
  if (pending !== undefined && pendingParent === wrapper && job?.repeats(readNote(promise))) {
    writeNote(pending, job.promise);
    job = pending = undefined;
    return;
  }
  recordPending();
  if (promise === root) root = formerRoot;
  const note = readNote(promise);
  const isKnown = isInfo(note);
  if (!isKnown && job?.context === undefined) {
    // A promise that is kept must not keep the whole chain that follows it.
    if (note !== undefined) writeNote(promise, SETTLED);
    return;
  }
  const info = isKnown ? note : infoOf(promise);
  info.settled = true;
  dropSubscriber(info);
  if (info.origin !== 'attempt' && job?.settled(info)) job.flow?.noteTaker(functionBehind(settled));
  if (info.returned !== undefined) {
    // Had it been a combinator, one of its own subscribers would have settled it.
    const wasJoining = info.returned.state === 'joining';
    info.returned.state = 'ended';
    if (wasJoining) info.returned = undefined;
  }
  if (info.origin === 'untracked' && (job?.flow || info.returned) && !info.next) queueAhead(info);
}

function before(promise: object): void {
  recordPending();
  if (unseen !== undefined && job) endUnseenJob(unseen, job, promise);
  job = undefined;
  forgetJob();
  const info = readNote(promise);
  if (!isInfo(info)) return;
  const rival = dropSubscriber(info);
  // This job links it to the promise that its callback returned, so that callback has not ended yet.
  if (info.link !== undefined) info.link.resolves = undefined;
  if (info.returned?.state === 'ended') info.returned.state = 'running';
  if (info.flow !== undefined || info.context !== undefined || info.combinator !== undefined)
    job = new Job(info, rival);
}

function after(): void {
  recordPending();
  lastSubscriber = subscriber;
  if (unseenCallback !== undefined && job?.flow && job.promise === unseenCallback && !job.last) {
    // It did nothing, as a `catch` does, so a further subscriber has the better claim.
    unseen = job.promise;
    job = startUnseenJob(unseen, job.flow);
  } else if (job !== undefined) {
    endJob(job);
  } else if (unseen?.returned) {
    job = startUnseenJob(unseen, unseen.returned);
  }
  queueBehind();
  unseenCallback = undefined;
  forgetJob();
}

function forgetJob(): void {
  root = formerRoot = subscriber = wrapper = wrapperParent = undefined;
}

function endJob(ending: Job): void {
  job = undefined;
  const returning = ending.takeReturning();
  ending.end();
  if (returning === undefined) return;
  // The last job that it queued links the function's promise to the returned one, by subscribing to that.
  linking++;
  queue(() => {
    linking--;
    if (lastSubscriber) resumeIn(infoOf(lastSubscriber, 'tracked'), returning);
    else returning.state = 'ended';
  });
}

/**
 * An `await` from before the hooks were on resumes without a `before`. So one job is queued right ahead of the
 * subscribers of `info`, and one right behind them when the running job ends. Whatever runs between the two is theirs.
 */
function queueAhead(info: PromiseInfo): void {
  queuedAhead = true;
  queue(() => {
    if (info.returned && info.origin === 'untracked' && stop) unseen = info;
  });
}

function queueBehind(): void {
  if (queuedAhead) queue(ignore);
  queuedAhead = false;
}

function queue(callback: () => void): void {
  const interrupted = switchJob(undefined);
  root = undefined;
  writeNote(RESOLVED.then(callback), OURS);
  pending = undefined;
  job = interrupted;
}

function startUnseenJob(returning: PromiseInfo, flow: Flow): Job {
  const resumed = newInfo();
  returning.returned = undefined;
  resumed.flow = flow;
  resumed.settled = true;
  resumed.context = flow.outer;
  flow.state = 'running';
  return new Job(resumed, undefined);
}

/** `next` is the promise whose job is about to run. */
function endUnseenJob(returning: PromiseInfo, ending: Job, next: object): void {
  unseen = undefined;
  if (ending.last) {
    endJob(ending);
    queueBehind();
    return;
  }
  // No unseen `await` has resumed. `next` is a subscriber, unless it is ours or links `returning` to another promise.
  const info = infoOf(next);
  const flow = ending.flow as Flow;
  unseenCallback = info === OURS || info === returning ? undefined : info;
  if (unseenCallback) resumeIn(unseenCallback, flow);
  else returnThrough(returning, flow);
}
