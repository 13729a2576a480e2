// Redis does not say that it had a replica a moment ago. So a client that has seen some subscribes to a channel named
// for their number, and a newcomer looks for such subscribers. That needs no key. Once a replica is missing, the
// name also has the server's second at which it was last seen, so that every client's pause ends at the same time.

import type { Socket } from './socket.js';

const COUNTS = [1, 2, 3, 4, 5];
/** For how many seconds a dated announcement is looked for. That is well beyond the time for which it matters. */
const SECONDS_BACK = 20;

export interface Announcement {
  readonly count: number;
  /** By the server's clock, in whole seconds. Undefined while they are all there, or if the clock is unknown. */
  readonly lastSeen: number | undefined;
}

/** `base` names the primary. */
export function channelOf(base: string, { count, lastSeen }: Announcement): string {
  return `${base}:${Math.min(count, COUNTS.length)}${lastSeen ? `:${lastSeen}` : ''}`;
}

/** The announcement of the most replicas, dated if anyone has dated it. */
export async function findAnnouncement(
  socket: Socket,
  base: string,
  second: number,
): Promise<Announcement | undefined> {
  const dates = second ? Array.from({ length: SECONDS_BACK }, (_, index) => second + 1 - index) : [];
  const all = COUNTS.toReversed().flatMap((count) => [...dates, undefined].map((lastSeen) => ({ count, lastSeen })));
  const channels = all.map((announcement) => channelOf(base, announcement));
  const counts = (await socket.askIfAllowed('pubsub', 'numsub', ...channels)) as unknown[] | undefined;
  return all.find((_, index) => counts?.[2 * index + 1]);
}
