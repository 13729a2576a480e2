// Redis does not say that it had a replica a moment ago. So a client that has seen some subscribes to a channel named
// for their number, and a newcomer looks for such subscribers. That needs no key. The name also says when they
// were last seen, so that every client's pause ends at the same time, and a frozen client's subscription goes stale.

import type { Socket } from './socket.js';

const COUNTS = [1, 2, 3, 4, 5];
/** Dates are even seconds, so a subscription is renewed only that often. */
const STEP = 2;
/** How many dates are looked for. They reach beyond the time for which a replica is counted. */
const DATES = 9;

export interface Announcement {
  readonly count: number;
  /** By the server's clock, in whole seconds. NaN if that is unknown. */
  readonly lastSeen: number;
}

/** `base` names the primary. */
export function channelOf(base: string, { count, lastSeen }: Announcement): string {
  return `${base}:${Math.min(count, COUNTS.length)}${lastSeen ? `:${lastSeen - (lastSeen % STEP)}` : ''}`;
}

/** The latest announcement of the most replicas. */
export async function findAnnouncement(
  socket: Socket,
  base: string,
  second: number,
): Promise<Announcement | undefined> {
  const dates = second
    ? Array.from({ length: DATES }, (_, index) => second - (second % STEP) - STEP * (index - 1))
    : [second];
  const all = COUNTS.toReversed().flatMap((count) => dates.map((lastSeen) => ({ count, lastSeen })));
  const channels = all.map((announcement) => channelOf(base, announcement));
  const counts = (await socket.askIfAllowed('pubsub', 'numsub', ...channels)) as unknown[] | undefined;
  return all.find((_, index) => counts?.[2 * index + 1]);
}
