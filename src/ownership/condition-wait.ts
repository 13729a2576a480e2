import type { Callback } from '../core/acquire.js';
import type { ConditionWaiter } from '../core/condition-waiter.js';
import type { Lease } from '../core/lease.js';
import type { Alarm } from '../core/scheduler.js';
import { ClientClosedError, LockLostError, NotHeldError } from '../errors.js';
import { type Abortable, cancelOnAbort, reasonOf, stopWatching } from '../support/abort.js';
import { NativePromise, RESOLVED } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import type { Arguments } from './attempt.js';
import { job } from './context/hooks.js';
import { findBearingOn, findWaiting, LINKING_TICKS, startProving } from './enclosing.js';
import type { Lockable } from './lockable.js';
import { isOutage } from './outage.js';
import { LockHold, type Owner, type SingleSource } from './owner.js';

const NOT_AWAITED =
  'a condition gives the lock away, so its holder must be waiting for this call, and no other code may be inside. ' +
  'Await the call in the holder, or wrap it in hold.run().';

/** Runs `action` with the caller's owner, if that surely waits for the result. `alone`: and has no other hold open. */
export function asOwner<Value>(
  lock: Lockable & SingleSource,
  alone: boolean,
  action: (owner: Owner) => Promise<Value>,
): Promise<Value> {
  const enclosing = findBearingOn(lock, job).filter(({ hold }) => hold.lock.core === lock.core);
  const only = lock.history.onlyHold;
  return startProving(async (promise) => {
    for (let tick = 0; tick < LINKING_TICKS; tick++) await RESOLVED;
    const holds = [...findWaiting(enclosing, promise()), ...(only instanceof LockHold ? [only] : [])];
    const owner = holds.find((hold) => hold.exclusive && hold.isValid())?.owner;
    if (owner && !(alone && owner.hasSibling(holds, true))) return await action(owner);
    const isInside = enclosing.some(({ hold }) => hold.exclusive && hold.isValid());
    throw new NotHeldError(lock.name, isInside ? NOT_AWAITED : undefined);
  });
}

/** One `await` at a condition: parks, gives the lock up, and has it back before it tells its caller anything. */
export class ConditionWait implements Callback<Lease>, Abortable {
  readonly result: Promise<boolean>;
  private resolve!: (signalled: boolean | Promise<boolean>) => void;
  private reject!: (error: unknown) => void;
  private readonly waiter: ConditionWaiter;
  private readonly startedAt: number;
  private timeout: Alarm | undefined = undefined;
  /** Whether a signal came. Undefined while nothing else has tried to end the wait. */
  private signalled: Promise<boolean> | undefined = undefined;
  private state: 'parking' | 'suspended' | 'over' = 'parking';

  constructor(
    private readonly owner: Owner,
    { core, spec }: SingleSource,
    condition: string,
    private readonly given: Arguments,
  ) {
    const { lease, renewed } = owner;
    this.startedAt = core.scheduler.now();
    // A fixed lease starts anew.
    const fixed = Math.max(lease.options.lease, Math.ceil(lease.terms.deadline - this.startedAt));
    const options = { startedAt: this.startedAt, until: NEVER, lease: renewed ? core.watchdogTimeout : fixed, renewed };
    const fenced = spec.fenced || lease.terms.token !== undefined;
    this.waiter = core.park({ ...spec, fenced }, options, owner, condition, this);
    this.result = new NativePromise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }

  granted(lease: Lease): void {
    const { given, signalled } = this;
    this.state = 'over';
    this.end();
    this.owner.granted(lease);
    // A signal that was used up must not be hidden behind an abort.
    const answer = (came: boolean): boolean => {
      if (!came && given.signal?.aborted) throw reasonOf(given.signal);
      return came;
    };
    this.resolve(signalled?.then(answer) ?? true);
  }

  refused(): void {}

  failed(error: unknown): void {
    if (this.state === 'over') return;
    this.end();
    this.waiter.cancel();
    const isTold = error instanceof LockLostError || error instanceof ClientClosedError;
    const how = 'it could not be had back after waiting at a condition';
    const loss = isTold ? error : new LockLostError(this.owner.lock.name, how, { cause: error });
    if (this.state === 'suspended' && this.owner.holds.length > 0) this.owner.lost(loss);
    this.state = 'over';
    this.reject(error);
  }

  /** Ends the wait for a signal. The caller is answered once it has the lock back. */
  cancel(): void {
    this.signalled ??= this.waiter.wake().catch((error: unknown) => {
      this.failed(error);
      return true;
    });
  }

  parked(): void {
    const { owner, given } = this;
    if (!owner.lease.isValid()) {
      this.failed(owner.lease.loss ?? new NotHeldError(owner.lock.name));
      return;
    }
    this.state = 'suspended';
    this.timeout = owner.lock.core.scheduler.at(this.startedAt + given.wait, () => this.cancel());
    if (given.signal?.aborted) this.cancel();
    else if (given.signal) cancelOnAbort(given.signal, this);
    owner
      .suspend((error) => this.failed(error))
      .catch((error: Error) => {
        // In an outage the release goes on in the background.
        if (!isOutage(error)) this.failed(error);
      });
  }

  private end(): void {
    if (this.timeout) this.owner.lock.core.scheduler.clear(this.timeout);
    if (this.given.signal) stopWatching(this.given.signal, this);
  }
}
