import type { Flow } from './flow.js';
import { continueFrom, nextEvent, type PromiseInfo } from './promise-info.js';
import { Stack } from './stack.js';

/** One run of a promise's callback, or of an async function up to its next `await`, that has to do with a flow. */
export class Job {
  /** The flow of the running function, which the functions that it calls synchronously share. */
  flow: Flow | undefined;
  /** The flow of the function that started the running one. */
  private readonly inherited: Flow | undefined;
  private readonly startedAt = nextEvent();
  /** The newest root that it has made. */
  private top: PromiseInfo | undefined = undefined;
  /** The last thing that it did. An async function ends a job by subscribing, or by settling its own promise. */
  last: 'made' | 'subscribed' | 'settled' | undefined = undefined;
  private lastPromise!: PromiseInfo;

  constructor(readonly promise: PromiseInfo) {
    const { flow, context } = promise;
    let inherited = context;
    while (inherited && inherited.open.length === 0 && inherited.past.length === 0) inherited = inherited.outer;
    this.flow = flow;
    this.inherited = inherited;
    promise.flow = undefined;
    flow?.runIn(inherited);
    for (let active = flow ?? inherited; active; active = active.outer) active.activity++;
  }

  /** What the promises that it makes inherit. */
  get context(): Flow | undefined {
    const { flow } = this;
    return flow && (flow.open.length > 0 || flow.past.length > 0) ? flow : this.inherited;
  }

  /** The newest root that may be the promise of a function that is still running. */
  get openRoot(): PromiseInfo | undefined {
    while (this.top && (this.top.settled || this.top.subscribedInOwnJob)) this.top = this.top.below;
    return this.top;
  }

  made(promise: PromiseInfo, kind: 'made' | 'subscribed'): void {
    const { parent } = promise;
    if (parent && parent.order > this.startedAt) parent.subscribedInOwnJob = true;
    promise.context = this.context;
    promise.below = this.openRoot;
    promise.immediate &&= this.flow !== undefined;
    if (kind === 'made') this.top = promise;
    else if (promise.below) promise.below.lastInside = promise;
    this.last = kind;
    this.lastPromise = promise;
  }

  /** What looked like a subscription to `root` was none. */
  reopen(root: PromiseInfo): void {
    if (root.subscribedInOwnJob && root.order > (this.top?.order ?? 0)) this.top = root;
    root.subscribedInOwnJob = false;
  }

  settled(settled: PromiseInfo): void {
    if (settled === this.promise) return;
    const joining = settled === this.promise.combinator ? settled.returned : undefined;
    if (joining) {
      // It goes on with this job's flow, and has been counted as passed on already.
      settled.returned = undefined;
      joining.level--;
      this.flow = this.flow ? joining.absorb(this.flow) : joining;
    }
    this.last = 'settled';
    this.lastPromise = settled;
  }

  /**
   * Takes its flow out if its async function has returned a promise, which the hooks do not see. After
   * `return work()` the flow can go on with `work`. Otherwise only the stack can tell: a function that has returned
   * still shows its awaiters there, and one that is suspended does not.
   */
  takeReturning(): Flow | undefined {
    const { flow, promise, last } = this;
    if (!flow?.open.length || !promise.settled || promise.next || last === 'settled') return undefined;
    const isClear = last === 'subscribed' ? !this.lastPromise.below : !last && promise.combinator;
    if (isClear || new Stack().awaiters === 0) return undefined;
    this.flow = undefined;
    return flow;
  }

  /** Passes its flow on. Returns the promise that the flow is left on, if nobody is known to await that. */
  end(): PromiseInfo | undefined {
    const { promise, flow, last, lastPromise } = this;
    const subscriber = last === 'subscribed' ? lastPromise : undefined;
    if (!promise.settled) {
      // It links `promise` to the one that it is resolved with. Or it returned that one, and that job comes next.
      if (subscriber) subscriber.resolves = promise;
      promise.link = subscriber;
    }
    // The promise of an `await` settles with its job, and nobody can subscribe to it.
    const isCallback = promise.next !== undefined || !promise.settled;
    if (subscriber && !isCallback) {
      if (this.inherited) continueFrom(promise, subscriber);
      else if (!subscriber.isAwait) subscriber.callers = null;
      if (!flow?.prune(false)) return undefined;
      subscriber.context = this.inherited;
      resumeIn(subscriber, flow);
      return undefined;
    }
    if (!flow?.prune(true)) return undefined;
    flow.level++;
    const { combinator } = promise;
    if (!isCallback && !last && combinator && !combinator.settled) {
      combinator.returned = combinator.returned?.absorb(flow) ?? flow;
      combinator.returned.state = 'joining';
      combinator.returned.awaits = combinator;
      return undefined;
    }
    const ended = last === 'settled' && !isCallback ? lastPromise : promise;
    return returnThrough(ended, flow) ? undefined : ended;
  }
}

/** Gives `flow` to the first subscriber of `promise`. Returns false if it has to wait for one. */
export function returnThrough(promise: PromiseInfo, flow: Flow): boolean {
  const { next } = promise;
  flow.awaits = promise;
  // A callback may have returned another promise, and the job that links the two is then the flow's.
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

/** The function of `flow` waits for `subscriber`, in whose job the flow goes on. */
export function resumeIn(subscriber: PromiseInfo, flow: Flow): void {
  subscriber.flow = subscriber.flow ? flow.absorb(subscriber.flow) : flow;
  flow.awaits = subscriber.parent ?? subscriber;
}
