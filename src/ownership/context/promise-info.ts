import type { Flow } from './flow.js';

/** How many of the promises that its job made before it are considered as a subscriber's function. */
const MOST_CALLERS = 64;

let events = 0;

/** The next number in the order of promise events. */
export const nextEvent = (): number => ++events;

/**
 * What the promise hooks have seen of one promise. They see two kinds. A subscriber is made by `await` or `then`,
 * and its job runs when its parent settles. Any other is a root: an async function's promise, or a `new Promise`.
 */
export interface PromiseInfo {
  readonly order: number;
  /** Its first subscriber, until that has run. */
  next: PromiseInfo | undefined;
  /** Its latest subscriber, if that is another. It takes the first one's place: see `dropSubscriber`. */
  second: PromiseInfo | undefined;
  /** The order by which its function had surely returned it, such as that of its first subscriber; 0 if unknown. */
  returnedBy: number;
  settled: boolean;
  /** The subscriber whose `resolves` it is. */
  link: PromiseInfo | undefined;
  /** The flow of the code that made it. */
  context: Flow | undefined;
  /** The flow that goes on in its job. */
  flow: Flow | undefined;
  /** The flow that goes to its first subscriber. */
  returned: Flow | undefined;
  /** `attempt`: Baton made it. `detached`: no flow comes out of it. `untracked`: nobody saw it being made. */
  origin: 'tracked' | 'untracked' | 'attempt' | 'detached';
  /** The newest root that its job had made and not yet subscribed to. */
  below: PromiseInfo | undefined;

  // Of a subscriber:
  parent: PromiseInfo | undefined;
  parentOrder: number;
  /** A holder's job made it, and its parent had settled already. */
  immediate: boolean;
  /** The promise that takes its parent's result, as after `return parent`. */
  resolves: PromiseInfo | undefined;
  /** The root that was made right before it: the promise of `Promise.all` or its kin, if it is their subscriber. */
  combinator: PromiseInfo | undefined;
  /** An earlier `await` of the same function. */
  continues: PromiseInfo | undefined;
  /** What `callersOf` found; null if its function began unseen. */
  callers: readonly PromiseInfo[] | null | undefined;

  /** It is surely an `await`, and `callers` is exact. */
  isAwait: boolean;

  // Of a root:
  /** The last subscriber that its job made while this was the newest root, if the job then subscribed to this. */
  lastInside: PromiseInfo | undefined;
  subscribedInOwnJob: boolean;
  /** The `parentOrder` of the last subscriber whose `combinator` it is, and whether an earlier one's was lower. */
  lastElement: number;
  isCombinator: boolean;
}

/** A literal, because V8 builds that in one step, and an instance of a class this large field by field. */
export function newInfo(): PromiseInfo {
  return {
    order: ++events,
    next: undefined,
    second: undefined,
    returnedBy: 0,
    settled: false,
    link: undefined,
    context: undefined,
    flow: undefined,
    returned: undefined,
    origin: 'tracked',
    below: undefined,
    parent: undefined,
    parentOrder: 0,
    immediate: false,
    resolves: undefined,
    combinator: undefined,
    continues: undefined,
    callers: undefined,
    isAwait: false,
    lastInside: undefined,
    subscribedInOwnJob: false,
    lastElement: 0,
    isCombinator: false,
  };
}

export function isInfo(note: object | undefined): note is PromiseInfo {
  return note !== undefined && (note as PromiseInfo).lastElement !== undefined;
}

/**
 * The hooks do not say which function an `await` belongs to. These are the promises that could be that function's:
 * it made its promise in the same job, before its first `await`, and had not yet returned it. Null if unknown.
 */
export function callersOf(subscriber: PromiseInfo): readonly PromiseInfo[] | null {
  const first = subscriber.continues ?? subscriber;
  if (first.callers === undefined) first.callers = first.context ? rootsBefore(first) : null;
  return first.callers;
}

export function rootsBefore(subscriber: PromiseInfo): PromiseInfo[] {
  const roots: PromiseInfo[] = [];
  const { combinator } = subscriber;
  let root = subscriber.below;
  for (let seen = 0; root && seen < MOST_CALLERS; seen++, root = root.below) {
    if (root.settled || (root.returnedBy > 0 && root.returnedBy <= subscriber.order)) continue;
    // A function's `await` is the last thing that it does before it returns its promise.
    const { lastInside } = root;
    const hasLaterAwait =
      root.subscribedInOwnJob && lastInside && !lastInside.next && lastInside.order > subscriber.order;
    // A combinator subscribes to its promises from old to new, and nested calls await theirs from new to old.
    const isSibling = root.order > subscriber.parentOrder && combinator && root.next?.combinator === combinator;
    if (root === combinator || !(hasLaterAwait || isSibling)) roots.push(root);
  }
  return roots;
}

/**
 * `subscriber` has run or settled, and makes way for the second. That matters because it may have been none:
 * `await` wraps what is not a native promise in one whose parent is the function's own. Returns the next.
 */
export function dropSubscriber(subscriber: PromiseInfo): PromiseInfo | undefined {
  const { parent, next } = subscriber;
  if (parent === undefined) return undefined;
  subscriber.parent = undefined;
  if (parent.next === subscriber) parent.next = parent.second;
  if (parent.second === parent.next || parent.second === subscriber) parent.second = undefined;
  if (next !== undefined && !parent.settled && parent.origin === 'tracked') noteAwait(next, parent);
  return parent.next;
}

/** `subscriber` is surely an `await` in the function of `caller`. */
export function noteAwait(subscriber: PromiseInfo, caller: PromiseInfo): void {
  subscriber.isAwait = true;
  subscriber.callers = [caller];
  subscriber.continues = undefined;
}

/** `subscriber` was the last one made in the job of `earlier`, so it is probably the same function's next `await`. */
export function continueFrom(earlier: PromiseInfo, subscriber: PromiseInfo): void {
  if (subscriber.isAwait) return;
  const roots = subscriber.below && rootsBefore(subscriber);
  if (!roots?.length) {
    subscriber.continues = earlier.continues ?? earlier;
    return;
  }
  // Unless that job was a `then` callback, which started an async function and returned.
  const callers = callersOf(earlier)?.filter((caller) => !caller.settled);
  subscriber.callers = callers ? [...callers, ...roots].slice(0, MOST_CALLERS) : null;
}

/** The note on a promise that has settled and has no info. */
export const SETTLED = {};

const NOTE = Symbol('baton');

/** What is kept on a promise: its info, or else just its first subscriber. */
export function readNote(promise: object): object | undefined {
  return (promise as { [NOTE]?: object })[NOTE];
}

export function writeNote(promise: object, note: object | undefined): void {
  try {
    (promise as { [NOTE]?: object })[NOTE] = note;
  } catch {
    // The promise is frozen. An error in a hook would end the process.
  }
}

export function infoOf(promise: object, origin: PromiseInfo['origin'] = 'untracked'): PromiseInfo {
  const note = readNote(promise);
  if (isInfo(note)) return note;
  const info = newInfo();
  info.origin = origin;
  info.settled = note === SETTLED;
  writeNote(promise, info);
  // A chain of `then`s can be long, so this does not recurse.
  for (let at = info, next = note; next !== undefined && next !== SETTLED; ) {
    const after = readNote(next);
    if (after === SETTLED) break;
    at.next = isInfo(after) ? after : newInfo();
    at.next.parent = at;
    writeNote(next, at.next);
    at = at.next;
    next = isInfo(after) ? undefined : after;
  }
  return info;
}
