import type { Flow } from './flow.js';
import { continueFrom, nextEvent, type PromiseInfo } from './promise-info.js';

/** One run of a promise's callback, or of an async function up to its next `await`, that has to do with a flow. */
export class Job {
  /** The flow of the running function, which the functions that it calls synchronously share. */
  flow: Flow | undefined;
  /** The flow of the function that started the running one. */
  readonly inherited: Flow | undefined;
  /** The promise is being resolved with another, and this job subscribes to that one. */
  readonly links: boolean;
  /** The newest root that it has made. */
  private top: PromiseInfo | undefined = undefined;
  private readonly startedAt = nextEvent();
  /** The last thing that it did, if that was to subscribe or to resolve. */
  subscribed: PromiseInfo | undefined = undefined;
  resolved: PromiseInfo | undefined = undefined;

  constructor(readonly promise: PromiseInfo) {
    const { flow, context } = promise;
    let inherited = context;
    while (inherited && inherited.open.length === 0 && inherited.past.length === 0) inherited = inherited.outer;
    this.flow = flow;
    this.inherited = inherited;
    this.links = promise.resolved;
    promise.flow = undefined;
    if (flow) {
      flow.runIn(inherited);
      flow.activity++;
    }
    for (let outer = inherited; outer; outer = outer.outer) outer.activity++;
  }

  /** What the promises that it makes inherit. */
  get context(): Flow | undefined {
    const { flow } = this;
    return flow && (flow.open.length > 0 || flow.past.length > 0) ? flow : this.inherited;
  }

  /** The newest root that may be the promise of a function that is still running. */
  get openRoot(): PromiseInfo | undefined {
    while (this.top && (this.top.resolved || this.top.subscribedInOwnJob)) this.top = this.top.below;
    return this.top;
  }

  madeRoot(root: PromiseInfo): void {
    root.context = this.context;
    root.below = this.openRoot;
    this.top = root;
    this.subscribed = this.resolved = undefined;
  }

  madeSubscriber(subscriber: PromiseInfo): void {
    const { parent } = subscriber;
    if (parent && parent.order > this.startedAt) parent.subscribedInOwnJob = true;
    subscriber.context = this.context;
    subscriber.below = this.openRoot;
    if (subscriber.below) subscriber.below.lastInside = subscriber;
    this.subscribed = subscriber;
    this.resolved = undefined;
  }

  /** What looked like a subscription to `root` was none. */
  reopen(root: PromiseInfo): void {
    if (!root.subscribedInOwnJob) return;
    root.subscribedInOwnJob = false;
    if (root.order > (this.top?.order ?? 0)) this.top = root;
  }

  resolve(resolved: PromiseInfo): void {
    const { promise } = this;
    if (resolved === promise) return;
    const waiting = resolved === promise.combinator || resolved === promise.resolves ? resolved.returned : undefined;
    if (waiting) {
      // It goes on with this job's flow, and has been counted as passed on already.
      resolved.returned = undefined;
      waiting.level--;
      this.flow = this.flow ? waiting.absorb(this.flow) : waiting;
    }
    this.subscribed = undefined;
    this.resolved = resolved;
    const { context } = this;
    if (context) context.resolvedAt = nextEvent();
  }

  /** Passes its flow on. Returns the promise that the flow now waits on, if nobody is known to await that. */
  end(): PromiseInfo | undefined {
    const { promise, flow, subscribed } = this;
    if (this.links && subscribed) subscribed.resolves = promise;
    // Nobody can subscribe to the promise of an `await`, so one that has a subscriber was made by `then`.
    const isCallback = promise.next !== undefined || this.links;
    if (subscribed && !isCallback) {
      if (this.inherited) continueFrom(promise, subscribed);
      else subscribed.callers = null;
      if (!flow?.prune(false)) return undefined;
      subscribed.context = this.inherited;
      subscribed.flow = subscribed.flow ? flow.absorb(subscribed.flow) : flow;
      flow.awaits = subscribed.parent ?? subscribed;
      return undefined;
    }
    if (!flow?.prune(true)) return undefined;
    flow.level++;
    // The last thing that an async function does is to resolve its promise.
    const ended = isCallback ? promise : this.resolved;
    if (ended) return returnThrough(ended, flow) ? undefined : ended;
    const { combinator } = promise;
    if (combinator && !combinator.resolved) {
      combinator.returned = combinator.returned?.absorb(flow) ?? flow;
      combinator.returned.state = 'joining';
      combinator.returned.awaits = combinator;
      return undefined;
    }
    return returnThrough(promise, flow) ? undefined : promise;
  }
}

/** Gives `flow` to the first subscriber of `promise`. Returns false if it has to wait for one. */
export function returnThrough(promise: PromiseInfo, flow: Flow): boolean {
  const { next } = promise;
  flow.awaits = promise;
  // The function may have returned another promise, and the job that links the two is then the flow's.
  if (promise.origin !== 'attempt') promise.context = flow;
  if (!next || promise.origin === 'detached') {
    flow.state = 'ended';
    promise.returned = promise.returned?.absorb(flow) ?? flow;
    return promise.origin === 'detached';
  }
  flow.state = 'running';
  promise.returned = undefined;
  next.flow = next.flow?.absorb(flow) ?? flow;
  return true;
}
