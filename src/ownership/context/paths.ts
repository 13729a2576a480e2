// Whether a flow's function waits for some code. It has no frame of Baton's to look for on the stack, so two
// sources are combined. The hooks give every path that the result of that code could take, though not which is
// real. The stack gives the length of the real one. If that is longer than every path that misses the flow's
// function, then the real one leads through it.

import { NEVER } from '../../support/time.js';
import type { Flow } from './flow.js';
import { callersOf, type PromiseInfo } from './promise-info.js';
import type { Stack } from './stack.js';

interface Paths {
  /** The most stack frames on a path that misses the flow's function. */
  readonly missing: number;
  /** The most jobs on a path that reaches it. */
  readonly reaching: number;
}

const NONE = -NEVER;
const ENDS_HERE: Paths = { missing: 0, reaching: NONE };
const IMPOSSIBLE: Paths = { missing: NONE, reaching: NONE };
const UNKNOWN: Paths = { missing: NEVER, reaching: NONE };

/** How many jobs lie between `promise` and the function of `flow`, if that surely waits for it. */
export function distanceFrom(promise: PromiseInfo, flow: Flow, stack: Stack): number | undefined {
  if (flow.doubtful) return undefined;
  const paths = new Search(flow, stack).fromPromise(promise);
  return isProof(paths, stack) ? paths.reaching : undefined;
}

/** Whether the function of `flow` surely waits for the running job, which is that of `subscriber`. */
export function awaitsJob(subscriber: PromiseInfo, flow: Flow, stack: Stack): boolean {
  const search = new Search(flow, stack);
  const isCallback = subscriber.next !== undefined || subscriber === flow.awaits;
  // The running function is not among the stack's awaiters.
  return isProof(isCallback ? search.fromPromise(subscriber) : search.fromAwait(subscriber, 0), stack);
}

function isProof({ missing, reaching }: Paths, stack: Stack): boolean {
  return reaching >= 0 && missing < NEVER && (missing < 0 || stack.hasMoreAwaiters(missing));
}

class Search {
  private readonly known = new Map<PromiseInfo, Paths>();

  constructor(
    private readonly flow: Flow,
    private readonly stack: Stack,
  ) {}

  fromPromise(start: PromiseInfo): Paths {
    // Promises that are resolved with each other form a ring.
    const passed = new Set<PromiseInfo>();
    for (let promise = start; !passed.has(promise); ) {
      const { next } = promise;
      if (promise === this.flow.awaits) return { missing: NONE, reaching: passed.size };
      if (!next) return ENDS_HERE;
      if (!next.resolves && !next.next && next !== this.flow.awaits) {
        const { missing, reaching } = this.fromAwait(next, 1);
        return { missing, reaching: reaching + passed.size };
      }
      // A `then` and a returned promise lead on for certain, and show no frame.
      passed.add(promise);
      promise = next.resolves ?? next;
    }
    return IMPOSSIBLE;
  }

  /** `subscriber` is an `await`, which shows as `frames`; or else a `then` that leads nowhere. */
  fromAwait(subscriber: PromiseInfo, frames: number): Paths {
    const known = this.known.get(subscriber);
    if (known) return known;
    const callers = callersOf(subscriber);
    if (!callers) return UNKNOWN;
    this.known.set(subscriber, IMPOSSIBLE);
    let { missing, reaching } = subscriber.isAwait ? IMPOSSIBLE : ENDS_HERE;
    for (const caller of callers) {
      if (caller.settled) continue;
      const rest = this.fromPromise(caller);
      const isRace = caller === subscriber.combinator && caller.isCombinator && !this.stack.hasCombinator;
      missing = Math.max(missing, rest.missing + (isRace ? 0 : frames));
      reaching = Math.max(reaching, rest.reaching + (caller === subscriber.combinator ? 0 : 1));
    }
    const paths = { missing, reaching };
    this.known.set(subscriber, paths);
    return paths;
  }
}
