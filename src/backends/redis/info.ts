/** The fields of a reply to INFO. It has none where the user may not run that. */
export type Info = Readonly<Record<string, string | undefined>>;

/** Those that Baton reads. They are a tenth of all, and this runs every second. */
const FIELD =
  /^(\w+_version|\w+_mode|server_\w+|run_id|sync_\w+|loading|uptime_in_seconds|used_memory|maxmemory\w*|mem_not_\w+|evicted_keys|aof_enabled|role|master_repl\w+|repl_backlog_active|(?:slave|replica)\d+):(.*)/gm;

export function parseInfo(text: unknown): Info {
  const lines = String(text ?? '').matchAll(FIELD);
  return Object.fromEntries(Array.from(lines, ([, name, value]) => [name, value]));
}

/** A replica that is connected to its primary. */
export interface AttachedReplica {
  /** How much of the stream it has acknowledged. It is 0 until it has loaded the snapshot. */
  readonly offset: number;
  readonly online: boolean;
  /** The whole seconds since it was heard from. */
  readonly lag: number;
}

/** Tools such as `redis-cli --replica` listen on no port, so nothing could promote them. */
export function replicasIn(info: Info): AttachedReplica[] {
  return Object.entries(info)
    .filter(([name, line = '']) => /^(?:slave|replica)\d+$/.test(name) && !line.includes(',port=0,'))
    .map(([, line = '']) => ({
      offset: Number(/offset=(\d+)/.exec(line)?.[1] ?? 0),
      online: line.includes('state=online'),
      lag: Number(/lag=(\d+)/.exec(line)?.[1] ?? 0),
    }));
}

/** A proxy may send a script to the shard of its first key, and not look at the others. */
export function isOneServer(info: Info): boolean {
  return info.run_id !== undefined && (info.redis_mode ?? info.server_mode) === 'standalone';
}

/** Whether it is about to evict keys, which may be locks, or has done so since the `former` reading. */
export function mayEvict({ maxmemory, maxmemory_policy = 'noeviction', ...info }: Info, former: Info): boolean {
  const used = Number(info.used_memory) - Number(info.mem_not_counted_for_evict ?? 0);
  const hasEvicted = Number(info.evicted_keys) > Number(former.evicted_keys);
  return maxmemory_policy !== 'noeviction' && Number(maxmemory) > 0 && (hasEvicted || used > 0.9 * Number(maxmemory));
}

/** The least ms for which the server has been up. Its uptime is a difference of whole seconds. */
export function ageOf({ uptime_in_seconds, server_time_usec = '0' }: Info): number {
  const age = (Number(uptime_in_seconds ?? Number.POSITIVE_INFINITY) - 1) * 1000;
  return Math.max(0, age + (Number(server_time_usec) % 1e6) / 1000);
}
