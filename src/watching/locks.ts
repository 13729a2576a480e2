import type { Engine } from '../engine/engine.js';
import { type InspectedRequest, type Inspection, inspectLock, scanNames } from '../engine/overview.js';
import { KeyClashError } from '../errors.js';
import type { HoldMode } from '../events.js';

/** What is known of anyone who holds a lock or waits for it. */
export interface RequestInfo {
  /** What it holds or wants. A latch's waiters read. */
  mode: HoldMode;
  /** Its client's `label`, or else "host:pid". */
  label: string;
  /** The host name of its process. */
  host: string;
  /** The id of its process. */
  pid: number;
  /** Its named owner. */
  owner?: string;
  /** How many of a semaphore's permits. */
  permits?: number;
}

/** A holder of a lock. */
export interface HolderInfo extends RequestInfo {
  /** The ms since Redis granted it. */
  heldFor: number;
  /** The ms until it lapses unless it is renewed. */
  timeLeft: number;
  /** Its fencing token. */
  token?: number;
}

/** A waiter for a lock. */
export interface WaiterInfo extends RequestInfo {
  /** The ms since it joined the queue. */
  waited: number;
  /** The condition at which it waits for a signal. */
  condition?: string;
}

/** A lock, semaphore or latch as Redis has it at one moment. */
export interface LockInfo {
  /** Its name. */
  name: string;
  /** What the name is in use as; `free` if nobody uses it. */
  type: 'lock' | 'semaphore' | 'latch' | 'free';
  /** A semaphore's permits, held or not. */
  permits?: number;
  /** A latch's count. */
  count?: number;
  /** Oldest first, at most 10 000. */
  holders: HolderInfo[];
  /** The queue in order and then those at conditions, at most 10 000. For `getLock`, one waiter stands for its client's. */
  waiters: WaiterInfo[];
}

export async function inspect(engine: Engine, name: string): Promise<LockInfo> {
  const inspection = await inspectLock(engine, name);
  const { kind, capacity, count, holders, waiters } = inspection;
  const type = count + holders.length + waiters.length > 0 ? kind : 'free';
  return {
    name,
    type,
    ...(type === 'semaphore' && { permits: capacity }),
    ...(type === 'latch' && { count }),
    holders: holders.map((holder) => ({
      ...describe(holder, inspection),
      heldFor: holder.elapsed,
      timeLeft: holder.timeLeft,
      ...(holder.token && { token: Number(holder.token) }),
    })),
    waiters: waiters.map(({ condition, ...waiter }) => ({
      ...describe(waiter, inspection),
      waited: waiter.elapsed,
      ...(condition && { condition }),
    })),
  };
}

export async function* list(engine: Engine, pattern: string): AsyncGenerator<LockInfo> {
  const seen = new Set<string>();
  const unlessData = (error: unknown): undefined => {
    if (!(error instanceof KeyClashError)) throw error;
  };
  for await (const names of scanNames(engine, pattern)) {
    const fresh = names.filter((name) => !seen.has(name) && seen.add(name));
    for (const info of await Promise.all(fresh.map((name) => inspect(engine, name).catch(unlessData)))) {
      if (info && info.type !== 'free') yield info;
    }
  }
}

function describe({ card, weight, owner }: InspectedRequest, { kind, capacity }: Inspection): RequestInfo {
  const [, pid, host = '', ...words] = card.split(' ');
  return {
    mode: kind === 'semaphore' ? 'permits' : weight ? 'read' : 'exclusive',
    label: words.join(' ') || `${host}:${pid}`,
    host,
    pid: Number(pid),
    ...(owner && { owner }),
    ...(kind === 'semaphore' && { permits: weight ?? capacity }),
  };
}
