import type { AcquireOptions, Callback, Cancellable } from '../core/acquire.js';
import type { Alarm } from '../core/scheduler.js';
import { DeadlockError } from '../errors.js';
import { warn } from '../support/describe.js';
import { addTo } from '../support/list.js';
import { NativePromise, RESOLVED } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import type { FlowEntry } from './context/flow.js';
import { hasHooks, watchScopes } from './context/hooks.js';
import type { Stack } from './context/stack.js';
import { type Enclosing, findWaiting, LINKING_TICKS, startProving } from './enclosing.js';
import type { BaseHold } from './hold.js';
import type { Inside, Lockable } from './lockable.js';
import type { LockHold } from './owner.js';

const WARN_AFTER = 2000;
/** A shorter wait is not worth the promise hooks, which show whether the holder still runs. */
const WATCH_AFTER = 200;
const WAYS_OUT =
  'If the holder waits for this call, wrap the call in hold.run() to re-enter. ' +
  'If it is a background job, start it with client.detached().';

/** The call that a nested request is made for. */
export interface Caller extends Callback<BaseHold> {
  /** Whether a hold that its holder got back from a function `distance` jobs away is one that it may re-enter. */
  accepts(entry: FlowEntry, distance: number, stack: Stack): boolean;
  /** It would wait for a holder that waits for it. */
  waitsForItself(error: DeadlockError): void;
}

/** The latest request that began inside each hold, while it waits. */
const latestInside = new WeakMap<BaseHold, NestedRequest | undefined>();

/** The holds that have been warned of. */
const warnedOf = new WeakSet<BaseHold>();

type Outcome = { readonly hold: BaseHold } | { readonly error: unknown } | 'refused';

/**
 * A request that began in the async context of a hold on its own lock. It re-enters once there is proof that the
 * holder waits for it. Until then it waits its turn like any other, and is watched so that it cannot hang in silence.
 */
export class NestedRequest implements Callback<BaseHold>, Cancellable, Alarm {
  position = -1;
  private ended = false;
  private request: Cancellable | undefined = undefined;
  /** The holds that the request under way re-enters. Undefined while none is under way. */
  private reentered: readonly LockHold[] | undefined = undefined;
  private outcome: Outcome | undefined = undefined;
  private wake: (() => void) | undefined = undefined;
  /** The requests that began before and after it inside the same hold, and still wait. */
  private earlier: NestedRequest | undefined;
  private later: NestedRequest | undefined = undefined;
  /** Since when nothing has happened that could have changed what the holder awaits. */
  private quietSince: number;
  /** The holders' activity when it last changed, and when that was. */
  private watch: { activity: number; since: number } | undefined = undefined;

  constructor(
    private readonly lock: Lockable,
    private readonly enclosing: readonly Enclosing<LockHold>[],
    private readonly options: AcquireOptions,
    /** Neither a time limit nor a signal can end the wait. */
    private readonly unlimited: boolean,
    private readonly caller: Caller,
  ) {
    const { hold } = enclosing[0] as Enclosing;
    this.quietSince = options.startedAt;
    this.earlier = latestInside.get(hold);
    if (this.earlier) this.earlier.later = this;
    latestInside.set(hold, this);
  }

  /** Returns a promise of what `answer` gives. The proof is about whoever awaits that promise. */
  start<Value>(answer: Promise<Value>): Promise<Value> {
    return startProving(async (own) => {
      // Where there is nothing to re-enter, it keeps its place among the client's other calls.
      if (this.reenterable(this.enclosing.map(({ hold }) => hold)).length === 0) this.ask([]);
      for (let tick = 0; tick < LINKING_TICKS; tick++) await RESOLVED;
      while (!this.ended) {
        this.step(findWaiting(this.enclosing, own(), (...given) => this.caller.accepts(...given)));
        if (!this.ended) await new NativePromise<void>((resolve) => (this.wake = resolve));
      }
      return await answer;
    });
  }

  granted(hold: BaseHold): void {
    this.report({ hold });
  }

  refused(): void {
    this.report('refused');
  }

  failed(error: unknown): void {
    this.report({ error });
  }

  ring(): void {
    this.wake?.();
  }

  cancel(): void {
    if (this.ended) return;
    this.ended = true;
    this.withdraw();
    this.stopWatching();
    const { earlier, later } = this;
    this.lock.monitor.scheduler.clear(this);
    this.wake?.();
    if (earlier) earlier.later = later;
    if (later) later.earlier = earlier;
    else latestInside.set((this.enclosing[0] as Enclosing).hold, earlier);
    // A holder that has started many calls may await them one by one, so one of these is likely to be next.
    earlier?.lookSoon();
    later?.lookSoon();
  }

  private lookSoon(): void {
    const { scheduler } = this.lock.monitor;
    this.quietSince = scheduler.now();
    scheduler.set(this, this.quietSince);
  }

  private report(outcome: Outcome): void {
    this.outcome = outcome;
    this.request = undefined;
    if (this.ended) this.withdraw();
    this.wake?.();
  }

  /** `waiting` are the holds whose holders surely wait for it at this moment. */
  private step(waiting: readonly LockHold[]): void {
    const { outcome, reentered } = this;
    const valid = waiting.filter((hold) => hold.isValid());
    const reenterable = this.reenterable(valid);
    const isSettled = typeof outcome === 'object';
    // A sibling's turn may come after its holder has stopped waiting, as when `Promise.all` has rejected.
    const [now, before] = [new Set(reenterable), new Set(reentered)];
    const lostProof = reentered?.some((hold) => hold.isValid() && !now.has(hold));
    const hasNewProof = !isSettled && reenterable.some((hold) => !before.has(hold));
    const selfWait = isSettled ? undefined : this.lock.findSelfWait(byName(valid));
    if (selfWait && (selfWait.certain || this.unlimited)) {
      this.cancel();
      this.caller.waitsForItself(new DeadlockError(this.lock.name, selfWait.reason));
      return;
    }
    if (!reentered || hasNewProof || lostProof) this.ask(reenterable);
    if (this.outcome) this.answer(this.outcome);
    else this.keepWatch(new Set(selfWait ? [] : valid));
  }

  private reenterable(holds: readonly LockHold[]): LockHold[] {
    return holds.filter((hold) => this.lock.relationTo(hold) === 'reenters');
  }

  private ask(reentered: readonly LockHold[]): void {
    this.withdraw();
    this.reentered = reentered;
    try {
      const request = this.lock.acquire(this.options, byName(reentered), this);
      if (!this.outcome) this.request = request;
    } catch (error) {
      this.failed(error);
    }
  }

  private withdraw(): void {
    const { outcome, request } = this;
    this.outcome = this.request = undefined;
    request?.cancel();
    if (typeof outcome === 'object' && 'hold' in outcome) outcome.hold.discard();
  }

  private answer(outcome: Outcome): void {
    this.outcome = undefined;
    this.cancel();
    if (outcome === 'refused') this.caller.refused();
    else if ('hold' in outcome) this.caller.granted(outcome.hold);
    else this.caller.failed(outcome.error);
  }

  /** Looks for proof again, ever less often: the holder may await this call only later. */
  private keepWatch(harmless: ReadonlySet<LockHold>): void {
    const { scheduler, watchdogTimeout } = this.lock.monitor;
    const suspects = this.enclosing.filter(({ hold }) => !hold.ended && !harmless.has(hold));
    if (suspects.length === 0) {
      this.stopWatching();
      return;
    }
    const time = scheduler.now();
    const waited = time - this.options.startedAt;
    const { hold } = suspects[0] as Enclosing;
    if (waited >= WARN_AFTER && !warnedOf.has(hold)) {
      warnedOf.add(hold);
      warn(this.lock.name, `a call that began inside a hold of this lock has waited 2 s for it. ${WAYS_OUT}`);
    }
    const mayHang = this.unlimited && suspects.some(({ hold }) => hold.owner.renewed);
    if (mayHang && waited >= WATCH_AFTER && this.silentFor(suspects, time) >= watchdogTimeout) {
      const problem = `this call began inside a hold of it, whose holder has run no code for ${watchdogTimeout} ms.`;
      this.answer({ error: new DeadlockError(this.lock.name, `${problem} ${WAYS_OUT}`) });
      return;
    }
    const pause = Math.min(
      (time - this.quietSince) / 2 + 1,
      1000,
      watchdogTimeout / 4,
      waited >= WARN_AFTER ? NEVER : WARN_AFTER - waited,
    );
    scheduler.set(this, time + pause);
  }

  private silentFor(suspects: readonly Enclosing[], time: number): number {
    if (!this.watch) {
      this.lock.monitor.flows.begin();
      watchScopes(1);
    }
    const activity = suspects.reduce((sum, { scope, entry }) => sum + ((scope ?? entry?.flow)?.activity ?? 0), 0);
    if (this.watch?.activity !== activity || !hasHooks) this.watch = { activity, since: time };
    return time - this.watch.since;
  }

  private stopWatching(): void {
    if (!this.watch) return;
    this.watch = undefined;
    this.lock.monitor.flows.end();
    watchScopes(-1);
  }
}

function byName(holds: readonly LockHold[]): Inside {
  const inside = new Map<string, LockHold[]>();
  for (const hold of holds) addTo(inside, hold.name, hold);
  return inside;
}
