import { outsideContext } from './context/detached.js';
import type { Flow, FlowEntry } from './context/flow.js';
import { follow } from './context/hooks.js';
import type { Job } from './context/job.js';
import { distanceFrom } from './context/paths.js';
import type { PromiseInfo } from './context/promise-info.js';
import { currentScope, type Scope } from './context/scope.js';
import { Stack } from './context/stack.js';
import type { BaseHold } from './hold.js';
import type { Lockable } from './lockable.js';
import { LockHold } from './owner.js';

/** How many microtasks to wait before looking for proof: a returned promise is linked to its function's only then. */
export const LINKING_TICKS = 3;
/** Of a function that has taken one lock again and again, the innermost holds stand for the rest. */
const MOST_PER_FLOW = 32;

/** A hold in whose async context some code runs. Its holder need not be waiting for that code. */
export interface Enclosing<Kind extends BaseHold = BaseHold> {
  readonly hold: Kind;
  /** One of these two says who holds it: the function of a scope, or that of an attempt's flow. */
  readonly scope?: Scope;
  readonly entry?: FlowEntry;
}

/** The unreleased holds on `names` in the context of the running code that pass `test`, innermost first. */
export function findEnclosing(
  names: readonly string[],
  job: Job | undefined,
  test: (hold: BaseHold) => boolean,
  mostPerFlow = MOST_PER_FLOW,
): Enclosing[] {
  const found: Enclosing[] = [];
  const holds: BaseHold[] = [];
  const add = (name: string, scope?: Scope, entry?: FlowEntry): void => {
    (scope ?? entry)?.hold?.collect(name, holds);
    for (let hold = holds.pop(); hold; hold = holds.pop())
      if (!hold.released && test(hold)) found.push({ hold, scope, entry });
  };
  for (const name of names) {
    for (let scope = currentScope(); scope; scope = scope.outer) add(name, scope);
    for (let flow = job?.context; flow; flow = flow.outer) {
      const entries = flow.entriesOn(name);
      const enough = found.length + mostPerFlow;
      for (let at = entries.length - 1; at >= 0 && found.length < enough; at--) add(name, undefined, entries[at]);
      for (const entry of flow.past) add(name, undefined, entry);
    }
  }
  return found.sort((a, b) => b.hold.order - a.hold.order);
}

/** The single holds in the context of the running code that a request for `lock` would re-enter or wait for. */
export function findBearingOn(lock: Lockable, job: Job | undefined): Enclosing<LockHold>[] {
  const bears = (hold: BaseHold): boolean => hold instanceof LockHold && !hold.ended && !!lock.relationTo(hold);
  return findEnclosing(lock.names, job, bears) as Enclosing<LockHold>[];
}

/**
 * Those of `enclosing` whose holder surely waits for `promise`. Call it from the async function that `promise`
 * belongs to. `accepts` can refuse a flow's hold by how many jobs lie between the two.
 */
export function findWaiting<Kind extends BaseHold>(
  enclosing: readonly Enclosing<Kind>[],
  promise: PromiseInfo,
  accepts?: (entry: FlowEntry, distance: number, stack: Stack) => boolean,
): Kind[] {
  const stack = new Stack();
  const distances = new Map<Flow, number | undefined>();
  const written = new Set<object>();
  const isWaiting = ({ hold, scope, entry }: Enclosing): boolean => {
    // The holds around a writer were waiting when it entered.
    if (hold instanceof LockHold && written.has(hold.owner)) return true;
    if (scope) return scope.hold !== undefined && (!scope.frame || stack.includes(scope.frame));
    const flow = entry?.flow as Flow;
    if (!distances.has(flow)) distances.set(flow, distanceFrom(promise, flow, stack));
    const distance = distances.get(flow);
    return distance !== undefined && (accepts?.(entry as FlowEntry, distance, stack) ?? true);
  };
  const waiting = new Set<Kind>();
  for (const each of enclosing) {
    const { hold } = each;
    if (hold.released || !isWaiting(each)) continue;
    waiting.add(hold);
    if (hold instanceof LockHold && hold.exclusive) written.add(hold.owner);
  }
  return [...waiting];
}

/** Starts `run` outside the caller's context. `run` is given the info of its own promise, from its first `await` on. */
export function startProving<Value>(run: (own: () => PromiseInfo) => Promise<Value>): Promise<Value> {
  return outsideContext(() => {
    const promise = run(() => info);
    const info = follow(promise);
    return promise;
  });
}
