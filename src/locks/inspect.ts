import type { LockState, RequestState } from '../core/backend.js';
import type { Core } from '../core/core.js';
import type { ServerInfo } from '../core/server-info.js';
import { specOf } from '../core/spec.js';
import { KeyClashError } from '../errors.js';
import { type HoldMode, modeOf } from '../events.js';

const MOST_LISTED = 10_000;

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

export async function inspect(core: Core, name: string): Promise<LockInfo> {
  const state = await core.query(specOf(name), { verb: 'inspect', full: true, most: MOST_LISTED });
  const { kind, capacity, count, holders, waiters } = state;
  const type = count + holders.length + waiters.length > 0 ? kind : 'free';
  return {
    name,
    type,
    ...(type === 'semaphore' && { permits: capacity }),
    ...(type === 'latch' && { count }),
    holders: holders.map((holder) => ({
      ...describe(holder, state),
      heldFor: holder.elapsed,
      timeLeft: holder.timeLeft,
      ...(holder.token && { token: holder.token }),
    })),
    waiters: waiters.map((waiter) => ({
      ...describe(waiter, state),
      waited: waiter.elapsed,
      ...(waiter.condition && { condition: waiter.condition }),
    })),
  };
}

export async function* list(core: Core, pattern: string): AsyncGenerator<LockInfo> {
  const spec = specOf(pattern);
  const seen = new Set<string>();
  const unlessData = (error: unknown): undefined => {
    if (!(error instanceof KeyClashError)) throw error;
  };
  for (const shard of await core.query(spec, { verb: 'shards' })) {
    let cursor: string | undefined;
    do {
      const page = await core.query(spec, { verb: 'scan', shard, pattern, cursor });
      const fresh = page.names.filter((name) => !seen.has(name) && seen.add(name));
      for (const info of await Promise.all(fresh.map((name) => inspect(core, name).catch(unlessData)))) {
        if (info && info.type !== 'free') yield info;
      }
      cursor = page.cursor;
    } while (cursor !== undefined);
  }
}

export async function describeServers(core: Core): Promise<ServerInfo[]> {
  const spec = specOf('*');
  const shards = await core.query(spec, { verb: 'shards' });
  return await Promise.all(shards.map((shard) => core.query(spec, { verb: 'describe', shard })));
}

function describe(
  { client: { host, pid, label }, weight, owner }: RequestState,
  { kind, capacity }: LockState,
): RequestInfo {
  return {
    mode: modeOf({ kind, weight }),
    label: label ?? `${host}:${pid}`,
    host,
    pid,
    ...(owner && { owner }),
    ...(kind === 'semaphore' && { permits: weight ?? capacity }),
  };
}
