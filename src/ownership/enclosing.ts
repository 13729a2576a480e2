import { outsideContext } from './context/detached.js';
import type { Flow, FlowEntry } from './context/flow.js';
import { follow } from './context/hooks.js';
import type { Job } from './context/job.js';
import { distanceFrom } from './context/paths.js';
import type { PromiseInfo } from './context/promise-info.js';
import type { Scope } from './context/scope.js';
import { Stack } from './context/stack.js';
import type { BaseHold } from './hold.js';
import type { Lockable } from './lockable.js';
import { LockHold, withOuter } from './owner.js';

/** A hold in whose async context some code runs. Its holder need not be waiting for that code. */
export interface Enclosing<Kind extends BaseHold = BaseHold> {
  readonly hold: Kind;
  /** One of these two says who holds it: the function of a scope, or that of an attempt's flow. */
  readonly scope?: Scope;
  readonly entry?: FlowEntry;
}

export const NO_HOLDS: readonly never[] = [];

/** The unreleased holds on `names` in the context of the running code, innermost first. */
export function findEnclosing(names: readonly string[], job?: Job, innermost?: Scope): readonly Enclosing[] {
  const found: Enclosing[] = [];
  const holds: BaseHold[] = [];
  const add = (holder: Omit<Enclosing, 'hold'>): void => {
    for (const hold of holds.splice(0)) if (!hold.released) found.push({ hold, ...holder });
  };
  for (const name of names) {
    for (let scope = innermost; scope; scope = scope.outer) {
      scope.hold?.collect(name, holds);
      if (holds.length > 0) add({ scope });
    }
    for (let flow: Flow | undefined = job?.context; flow; flow = flow.outer) {
      for (const entries of [flow.entriesOn(name), flow.past]) {
        for (const entry of entries) {
          entry.hold?.collect(name, holds);
          if (holds.length > 0) add({ entry });
        }
      }
    }
  }
  return found.sort((a, b) => b.hold.order - a.hold.order);
}

/** The single holds in the context of the running code that a request for `lock` would re-enter or wait for. */
export function findBearingOn(lock: Lockable, job?: Job, scope?: Scope): readonly Enclosing<LockHold>[] {
  return findEnclosing(lock.names, job, scope).filter(
    (each): each is Enclosing<LockHold> =>
      each.hold instanceof LockHold && !each.hold.ended && !!lock.relationTo(each.hold),
  );
}

/**
 * Those of `enclosing` whose holder surely waits for `promise`. Call it from the async function that `promise`
 * belongs to. `accepts` can refuse a flow's hold by how many jobs lie between the two.
 */
export function findWaiting<Kind extends BaseHold>(
  enclosing: readonly Enclosing<Kind>[],
  promise: PromiseInfo,
  accepts?: (entry: FlowEntry, distance: number) => boolean,
  stack = new Stack(),
): Kind[] {
  const distances = new Map<Flow, number | undefined>();
  const isWaiting = ({ scope, entry }: Enclosing): boolean => {
    if (scope) return scope.hold !== undefined && (!scope.frame || stack.includes(scope.frame));
    const flow = entry?.flow as Flow;
    if (!distances.has(flow)) distances.set(flow, distanceFrom(promise, flow, stack));
    const distance = distances.get(flow);
    return distance !== undefined && (accepts?.(entry as FlowEntry, distance) ?? true);
  };
  const waiting = new Set<BaseHold>();
  for (const each of enclosing) {
    const { hold } = each;
    if (hold.released || waiting.has(hold) || !isWaiting(each)) continue;
    // The holds around it were waiting when it was taken.
    if (hold instanceof LockHold) withOuter([hold], waiting as Set<LockHold>);
    else waiting.add(hold);
  }
  return [...waiting] as Kind[];
}

/** How many microtasks to wait before looking for proof: a returned promise is linked to its function's only then. */
export const LINKING_TICKS = 3;

/** Starts `run` outside the caller's context. `run` is given the info of its own promise, from its first `await` on. */
export function startProving<Value>(run: (own: () => PromiseInfo) => Promise<Value>): Promise<Value> {
  return outsideContext(() => {
    const promise = run(() => info);
    const info = follow(promise);
    return promise;
  });
}
