// Locks and their holders, in words.
import type { HolderInfo, LockInfo, RequestInfo } from '../index.js';
import { formatDuration } from './duration.js';
import { plural } from './text.js';

export function typeOf({ type, permits, count, holders }: LockInfo): string {
  if (type === 'latch') return `latch (count ${count})`;
  if (type === 'semaphore') {
    return `semaphore (${holders.reduce((sum, holder) => sum + (holder.permits ?? 0), 0)} of ${permits} held)`;
  }
  return holders.length > 0 && holders.every(({ mode }) => mode === 'read') ? 'lock (read)' : type;
}

export function modeOf({ mode, permits }: RequestInfo): string {
  return permits === undefined ? mode : plural(permits, 'permit');
}

/** A Java holder has none. */
export function processOf({ host, pid }: RequestInfo): string | undefined {
  return host && pid ? `${host}:${pid}` : undefined;
}

export function whoIs(request: RequestInfo): string {
  const where = processOf(request);
  return where === undefined || where === request.label ? request.label : `${request.label} (${where})`;
}

/** The oldest holder, and how many more there are. */
export function whoHolds([oldest, ...others]: readonly HolderInfo[]): string | undefined {
  return oldest && whoIs(oldest) + (others.length > 0 ? ` and ${others.length} more` : '');
}

/** Who stands in a newcomer's way. */
export function obstacleIn({ holders, waiters }: LockInfo): string | undefined {
  const [oldest] = holders;
  const queued = waiters.filter(({ condition }) => condition === undefined).length;
  const queue = queued > 0 ? `, with ${queued} in the queue` : '';
  return oldest && `held for ${formatDuration(oldest.heldFor)} by ${whoHolds(holders)}${queue}`;
}
