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

  constructor(
    readonly promise: PromiseInfo,
    /** Another subscriber of the same promise, which has yet to run. */
    private readonly rival: PromiseInfo | undefined,
  ) {
    const { flow, context } = promise;
    let inherited = context;
    while (inherited?.isEmpty) inherited = inherited.outer;
    this.flow = flow;
    this.inherited = inherited;
    promise.flow = undefined;
    flow?.runIn(inherited);
    for (let active = flow ?? inherited; active !== undefined; active = active.outer) active.activity++;
  }

  /** What the promises that it makes inherit. */
  get context(): Flow | undefined {
    const { flow } = this;
    return flow === undefined || flow.isEmpty ? this.inherited : flow;
  }

  /** The newest root that may be the promise of a function that is still running. */
  get openRoot(): PromiseInfo | undefined {
    while (this.top !== undefined && (this.top.settled || this.top.subscribedInOwnJob)) this.top = this.top.below;
    return this.top;
  }

  made(promise: PromiseInfo, kind: 'made' | 'subscribed'): void {
    const { parent, combinator } = promise;
    if (parent !== undefined && parent.order > this.startedAt) parent.subscribedInOwnJob = true;
    promise.parentOrder = parent?.order ?? 0;
    if (combinator !== undefined) {
      combinator.isCombinator ||= combinator.lastElement > 0 && (!parent || parent.order > combinator.lastElement);
      combinator.lastElement = promise.parentOrder;
    }
    promise.context = this.context;
    promise.below = this.openRoot;
    promise.immediate &&= this.flow !== undefined;
    if (kind === 'made') this.top = promise;
    else if (promise.below !== undefined) promise.below.lastInside = promise;
    this.last = kind;
    this.lastPromise = promise;
  }

  /**
   * `settled` settles right after an `await` of a value. If that was all that a holder did in this job, the record of
   * its last `await` serves the new one too, and the job needs no `end`. Returns whether that is so.
   */
  repeats(settled: object | undefined): boolean {
    const { promise, flow } = this;
    if (settled !== promise || promise.next !== undefined || this.last !== undefined) return false;
    if (this.inherited !== undefined || !flow?.prune(false)) return false;
    promise.immediate = true;
    promise.context = promise.combinator = promise.below = promise.continues = undefined;
    if (!promise.isAwait) promise.callers = null;
    resumeIn(promise, flow);
    return true;
  }

  /** Returns whether a function that has taken a hold may be handing it on: by ending, or to another promise. */
  settled(settled: PromiseInfo): boolean {
    if (settled === this.promise) return false;
    const joining = settled === this.promise.combinator ? settled.returned : undefined;
    if (joining) {
      // It goes on with this job's flow.
      settled.returned = undefined;
      this.flow = this.flow ? joining.absorb(this.flow) : joining;
    }
    this.last = 'settled';
    this.lastPromise = settled;
    return this.predates(settled) && settled !== this.promise.combinator && this.flow?.lacksTaker === true;
  }

  /**
   * Takes its flow out if its async function has returned a promise, which the hooks do not see. After
   * `return work()` the flow can go on with `work`. Otherwise only the stack can tell: a function that has returned
   * still shows its awaiters there, and one that is suspended does not.
   */
  takeReturning(): Flow | undefined {
    const { flow, promise, last } = this;
    if (!flow?.open.length || !promise.settled || promise.next !== undefined || last === 'settled') return undefined;
    const isClear =
      last === 'subscribed' ? this.lastPromise.below === undefined : !last && (promise.combinator ?? this.rival);
    if (isClear || !new Stack().hasMoreAwaiters(0)) return undefined;
    this.flow = undefined;
    return flow;
  }

  private predates(promise: PromiseInfo): boolean {
    return promise.order < this.startedAt || promise.origin === 'untracked';
  }

  /** Passes its flow on. */
  end(): void {
    const { promise, flow, last, lastPromise } = this;
    const subscriber = last === 'subscribed' ? lastPromise : undefined;
    if (!promise.settled) {
      // It links `promise` to the one that it is resolved with. Or it returned that one, and that job comes next.
      if (subscriber) subscriber.resolves = promise;
      promise.link = subscriber;
    }
    // The promise of an `await` settles with its job, and nobody can subscribe to it.
    const isCallback = promise.next !== undefined || !promise.settled;
    // One that has returned a promise, and has just one function running, is async or has returned that function's.
    const isAsync = !promise.settled && flow && subscriber?.below && !subscriber.below.below;
    if (subscriber !== undefined && (!isCallback || isAsync)) {
      if (this.inherited !== undefined) continueFrom(promise, subscriber);
      else if (!subscriber.isAwait) subscriber.callers = null;
      if (!flow?.prune(false)) return;
      subscriber.context = this.inherited;
      resumeIn(subscriber, flow);
      return;
    }
    if (!flow?.prune(true)) return;
    const { combinator } = promise;
    if (!isCallback && !last && combinator && !combinator.settled) {
      combinator.returned = combinator.returned?.absorb(flow) ?? flow;
      combinator.returned.state = 'joining';
      combinator.returned.awaits = combinator;
      return;
    }
    if (this.rival && !last) {
      // As in `promise.catch(ignore); await promise`.
      resumeIn(this.rival, flow);
      return;
    }
    // A queue that is a chain of `then`s goes on with its next job, and hands this one's result to another promise.
    if (isCallback && (this.rival || (last === 'settled' && this.predates(lastPromise)))) flow.doubtful = true;
    if (lastPromise !== combinator || !combinator) flow.level++;
    const ended = last === 'settled' && !isCallback ? lastPromise : promise;
    returnThrough(ended, flow);
  }
}

/** Gives `flow` to the first subscriber of `promise`. Without one, it waits there. */
export function returnThrough(promise: PromiseInfo, flow: Flow): void {
  const { next } = promise;
  flow.awaits = promise;
  // A callback may have returned another promise, and the job that links the two is then the flow's.
  if (promise.origin !== 'attempt') promise.context = flow;
  if (next === undefined || promise.origin === 'detached') {
    flow.state = 'ended';
    promise.returned = promise.returned?.absorb(flow) ?? flow;
    return;
  }
  flow.state = 'running';
  promise.returned = undefined;
  next.flow = next.flow?.absorb(flow) ?? flow;
}

/** The function of `flow` waits for `subscriber`, in whose job the flow goes on. */
export function resumeIn(subscriber: PromiseInfo, flow: Flow): void {
  subscriber.flow = subscriber.flow === undefined ? flow : flow.absorb(subscriber.flow);
  flow.awaits = subscriber.parent ?? subscriber;
}
