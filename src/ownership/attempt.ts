import type { Cancellable } from '../core/acquire.js';
import { type DeadlockError, LockTimeoutError } from '../errors.js';
import { type Abortable, cancelOnAbort, reasonOf, stopWatching } from '../support/abort.js';
import { ignore, NativePromise } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import type { Flow, FlowEntry } from './context/flow.js';
import { follow, job, switchJob } from './context/hooks.js';
import { currentScope } from './context/scope.js';
import type { Stack } from './context/stack.js';
import { findBearingOn } from './enclosing.js';
import type { PastAttempt } from './history.js';
import type { BaseHold, HoldParent } from './hold.js';
import type { Lockable } from './lockable.js';
import type { Waiting } from './monitor.js';
import { NamedHold } from './named-owner.js';
import { type Caller, NestedRequest } from './nested-request.js';
import { holding, traceHold, traceWait, waiting } from './tracing.js';

/** One call's checked arguments. A lease of 0 is renewed. */
export interface Arguments {
  readonly wait: number;
  readonly lease: number;
  readonly signal: AbortSignal | undefined;
}

/** Checks a method's arguments. */
export type Reader = (given: readonly unknown[]) => Arguments;

/** What an attempt's promise gives. A `nullable` hold is null if refused, and a `scoped` one is for `withLock`. */
export type Answer = 'boolean' | 'hold' | 'nullable' | 'scoped';

const NOT_READ: Arguments = { wait: 0, lease: 0, signal: undefined };

/** One call that tries to take a lock, and afterwards its function's record of how that went. */
export class Attempt implements Waiting, Caller, FlowEntry, HoldParent, PastAttempt, Abortable {
  flow: Flow | undefined = undefined;
  waitingAt = 0;
  place = -1;
  levelAtStart = 0;
  taker: FlowEntry['taker'] = undefined;
  /** Its hold, until that is released. */
  hold: BaseHold | undefined = undefined;
  /** The innermost hold of the same lock in whose context it began. */
  inside: BaseHold | undefined = undefined;
  startedAt = 0;
  state: PastAttempt['state'] = 'pending';
  given = NOT_READ;
  // These are dropped once it is answered, because a hold may last long.
  private resolve: ((value: never) => void) | undefined = undefined;
  private reject: ((reason: unknown) => void) | undefined = undefined;
  private request: Cancellable | undefined = undefined;
  private endTrace: ((loss: Error | undefined) => void) | undefined = undefined;
  private unlockWasMeant = false;
  private readonly followed: boolean;

  constructor(
    readonly lock: Lockable,
    private readonly answer: Answer,
  ) {
    this.followed = answer !== 'scoped' && lock.followsCaller;
  }

  get names(): readonly string[] {
    return this.lock.names;
  }

  get abandoned(): boolean {
    return this.flow !== undefined && this.flow.state !== 'running';
  }

  /** Bad arguments are a failed attempt too, so that the caller's `finally { unlock() }` is harmless. */
  start<Value>(read: Reader, given: readonly unknown[]): Promise<Value> {
    const { lock } = this;
    const { monitor } = lock;
    monitor.add(this);
    monitor.attempts.begin();
    if (this.followed) monitor.flows.begin();
    lock.history.add(this.followed ? this : undefined);
    const running = job && switchJob(undefined);
    const enclosing = running?.context || currentScope() ? findBearingOn(lock, running) : undefined;
    this.inside = enclosing?.[0]?.hold;
    let promise = new NativePromise<Value>(this.keepResolvers.bind(this));
    if (waiting.hasSubscribers || holding.hasSubscribers) this.trace();
    try {
      this.given = read(given);
      const { wait, lease, signal } = this.given;
      const startedAt = monitor.scheduler.now();
      const options = {
        startedAt,
        until: startedAt + wait,
        lease: lease || monitor.watchdogTimeout,
        renewed: lease === 0,
      };
      this.startedAt = startedAt;
      if (signal?.aborted) throw reasonOf(signal);
      if (signal) cancelOnAbort(signal, this);
      if (enclosing && this.inside) {
        const nested = new NestedRequest(lock, enclosing, options, wait === NEVER && !signal, this);
        this.request = nested;
        promise = nested.start(promise);
      } else {
        this.request = lock.acquire(options, undefined, this);
      }
    } catch (error) {
      this.failed(error);
    }
    if (this.followed) follow(promise, this);
    if (this.state === 'failed') this.flow?.retire(this);
    if (running) switchJob(running);
    return promise;
  }

  granted(hold: BaseHold): void {
    if (this.state !== 'pending') {
      hold.discard();
      return;
    }
    this.state = 'holding';
    this.hold = hold;
    // A named owner may take a lock endlessly and release it once, so its holds are not kept track of.
    if (hold instanceof NamedHold) this.end('ended');
    else hold.attachTo(this);
    this.settle(this.resolve, this.answer === 'boolean' || hold);
    if (hold.ended) this.holdEnded(hold);
  }

  refused(): void {
    if (this.answer === 'boolean' || this.answer === 'nullable')
      this.fail(this.resolve, this.answer === 'boolean' ? false : null);
    else this.failed(new LockTimeoutError(this.lock.name, this.given.wait));
  }

  failed(error: unknown): void {
    this.fail(this.reject, error);
  }

  waitsForItself(error: DeadlockError): void {
    if (this.answer === 'boolean' || this.answer === 'nullable') this.refused();
    else this.failed(error);
  }

  cancel(reason: unknown): void {
    const { request } = this;
    this.failed(reason);
    request?.cancel();
  }

  /**
   * A function may take a lock and leave it to a callback, or to its lease. When its caller calls it again, that is
   * the next round and not a nested call, which would come from further down.
   */
  accepts(entry: FlowEntry, distance: number, stack: Stack): boolean {
    const { flow, levelAtStart, taker, answer, given } = entry as Attempt;
    if (distance > (flow as Flow).level - levelAtStart) return true;
    if (taker?.()) return taker() !== stack.awaiter;
    // No async function took it, so there are only the arguments to go by.
    return (
      distance === 0 ||
      given.lease === 0 ||
      answer !== this.answer ||
      given.lease !== this.given.lease ||
      given.wait !== this.given.wait
    );
  }

  holdEnded(hold: BaseHold): void {
    if (hold.released) {
      this.hold = undefined;
      if (this.followed) this.lock.history.remove(this);
    }
    this.endTrace?.(hold.loss);
    if (this.state === 'holding') this.end('ended');
  }

  /**
   * Whether its flow has to remember it now that it is over. A lost hold has yet to be unlocked. And an `unlock()`
   * that is meant for a nested attempt must not free the hold around it: in the same function, or, if that was only a
   * helper that failed, in its caller.
   */
  matters(returning: boolean): boolean {
    if (this.inside?.ended) this.inside = undefined;
    const awaitsUnlock = !returning || (this.state === 'failed' && !this.unlockWasMeant);
    return this.hold !== undefined || (this.inside !== undefined && awaitsUnlock);
  }

  /** Its function has called `unlock()` or `isHeld()` since, so it is no mere helper. */
  noteUnlock(): void {
    this.unlockWasMeant = true;
  }

  private keepResolvers(resolve: (value: never) => void, reject: (reason: unknown) => void): void {
    this.resolve = resolve;
    this.reject = reject;
  }

  /** The traces begin in the caller's async context, so that a span finds its parent. */
  private trace(): void {
    const { resolve, reject } = this;
    const answered = new NativePromise((resolveTrace, rejectTrace) => {
      this.resolve = (value) => {
        resolveTrace(value);
        resolve?.(value);
      };
      this.reject = (reason) => {
        rejectTrace(reason);
        reject?.(reason);
      };
    });
    traceWait(this.lock.name, answered);
    answered.then(() => {
      const { hold } = this;
      if (!hold || !holding.hasSubscribers) return;
      this.endTrace = traceHold(hold);
      hold.attachTo(this);
      if (!hold.isValid()) this.endTrace(hold.loss);
    }, ignore);
  }

  private settle(answer: ((value: never) => void) | undefined, value: unknown): void {
    const { signal } = this.given;
    this.resolve = this.reject = this.request = undefined;
    this.lock.monitor.remove(this);
    if (signal) stopWatching(signal, this);
    answer?.(value as never);
  }

  private fail(answer: ((value: never) => void) | undefined, value: unknown): void {
    if (this.state !== 'pending') return;
    this.end('failed');
    this.lock.history.remove(this);
    this.settle(answer, value);
  }

  private end(state: 'failed' | 'ended'): void {
    const { monitor } = this.lock;
    this.state = state;
    monitor.attempts.end();
    if (this.followed) monitor.flows.end();
    else this.inside = undefined;
    this.flow?.retire(this);
  }
}
