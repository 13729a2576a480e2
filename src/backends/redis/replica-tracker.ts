import { NEVER, now } from '../../support/time.js';
import { type Announcement, channelOf, findAnnouncement } from './announcements.js';
import { REROUTED } from './failures.js';
import { type Info, replicasIn } from './info.js';
import type { Socket } from './socket.js';
import type { Supervisor } from './supervisors.js';

/** How long a missing replica is still counted: longer than a planned failover, and shorter than a renewal can wait. */
const MEMORY = 12_000;
/** A replica acknowledges once a second. */
const IN_STEP = 1500;
/** How often the server's name is looked up again while a replica is missing, if nobody can say why it is. */
const LOOK_PERIOD = 3000;

/** How many replicas must confirm a grant. */
export type ReplicaSetting = number | 'auto';

/**
 * Decides how many replicas must confirm a grant: all that a failover could promote, because the others go on
 * confirming for the old primary. One that goes missing may have been promoted, so it is counted until the
 * supervisor says otherwise, or for `MEMORY` if there is none.
 */
export class ReplicaTracker {
  required: number;
  /** The channel that tells others what this client has seen for itself. */
  announcement: string | undefined = undefined;
  /** For each number of replicas, when that many were last in step. */
  private readonly seenAt = new Map<number, number>();
  /** How many the other clients or the supervisor spoke of when this one came, and since when they are missing. */
  private reported = { count: 0, at: 0, expected: 0 };
  private primary = '';
  /** The primary's offset at the last two readings. A replica that has not reached the older one is not in step. */
  private offsets = [0, 0];
  private readAt = 0;
  /** How often a replica has attached. */
  private syncs = '';
  /** The server's clock less this client's. NaN if INFO does not tell. */
  private clockOffset = Number.NaN;
  private connectedAt = 0;
  private isNewcomer = true;
  /** Replicas of a stream that is still empty, which nothing tells from ones that are loading. */
  private untried = 0;
  private canWait = true;

  constructor(
    private readonly socket: Socket,
    private readonly setting: ReplicaSetting,
    private readonly channelPrefix: string,
    private readonly supervisor: Supervisor | undefined,
  ) {
    this.required = setting === 'auto' ? 0 : setting;
  }

  /** Notes a reading of INFO. This only ever raises the requirement, and has to precede the replies behind it. */
  read(info: Info): void {
    const time = now();
    const primary = info.master_replid ?? this.socket.peer;
    if (primary !== this.primary) {
      this.seenAt.clear();
      this.offsets = [0, 0];
      this.reported.count = 0;
    }
    const syncs = `${info.sync_full} ${info.sync_partial_ok}`;
    // A replica has attached while this client was not looking, and may have left again.
    const hasMissedOne = syncs !== this.syncs && time - this.readAt > 2 * IN_STEP;
    this.syncs = syncs;
    this.isNewcomer ||= primary !== this.primary || time - this.readAt > MEMORY || hasMissedOne;
    const [older = 0, newer = 0] = this.offsets;
    const replicas = replicasIn(info).filter(({ online }) => online);
    const lags = replicas.filter(({ offset }) => offset > 0 && offset >= older).map(({ lag }) => lag * 1000);
    for (const [index, lag] of lags.sort((a, b) => a - b).entries()) {
      if (lag < IN_STEP || this.isNewcomer) this.saw(index + 1, time - lag);
    }
    this.primary = primary;
    this.readAt = time;
    this.clockOffset = Number(info.server_time_usec) / 1000 - time;
    this.offsets = [newer, Number(info.master_repl_offset ?? 0)];
    this.untried = info.master_repl_offset === '0' ? replicas.length : 0;
    // No grant counts until `review` has asked.
    if (hasMissedOne) this.reported = { count: this.inStep + 1, at: time, expected: 0 };
    this.decide();
  }

  /** `count` replicas were in step at `time`. */
  saw(count: number, time: number): void {
    this.seenAt.set(count, Math.max(time, this.seenAt.get(count) ?? time));
    if (count > this.required) this.decide();
  }

  /** A new connection has been made, which could have led to a new primary. */
  connected(canWait: boolean): void {
    this.canWait = canWait;
    this.connectedAt = now();
    this.decide();
  }

  /** Whether WAIT may count the replicas. Before a connection's first write it would count silent ones too. */
  get mayCountByWait(): boolean {
    return this.setting === 'auto' && this.canWait && (this.isNewcomer || this.required <= this.inStep);
  }

  /** Asks others about replicas that are missing, and forgets those that it may. Throws to have a new connection made. */
  async review(info: Info): Promise<void> {
    const { isNewcomer, socket } = this;
    if (this.setting !== 'auto' || !this.canWait || !(isNewcomer || this.required > this.inStep)) return;
    // A server without a backlog has had no replica for a long time.
    const asksOthers = isNewcomer ? info.repl_backlog_active !== '0' : this.reported.count > 0;
    const [verdict, announced] = await Promise.all([
      info.run_id === undefined ? undefined : this.supervisor?.(info, this.inStep),
      asksOthers ? findAnnouncement(socket, this.base, this.serverSecond(now())) : undefined,
    ]);
    const time = now();
    const replicas = replicasIn(info);
    const loading = replicas.filter(({ offset }) => offset === 0).length;
    if (isNewcomer) this.reported = { count: NEVER, at: time, expected: verdict?.expected ?? 0 };
    else if (verdict?.settled) this.reported.expected = Math.min(this.reported.expected, verdict.expected);
    this.isNewcomer = false;
    this.hear(announced, replicas.length - loading);
    // The supervisor knows of no failover, so a replica that went missing during the pause does not lengthen it.
    const promotable = verdict?.settled && this.isOverdue(time) ? 0 : (verdict?.promotable ?? NEVER) - loading;
    if (verdict) this.forget(Math.max(promotable, this.inStep), verdict.settled ? time : -NEVER);
    // Without a supervisor, only a new connection shows that the name still leads to this server.
    else this.forget(NEVER, this.connectedAt);

    const looksAgain =
      time - this.connectedAt > LOOK_PERIOD ? (verdict?.deposed ?? true) : !verdict && this.isOverdue(time);
    if (this.required > this.inStep && looksAgain) throw REROUTED;
  }

  private isOverdue(time: number): boolean {
    const { count, at } = this.reported;
    return time - Math.max(this.seenAt.get(this.required) ?? -NEVER, count >= this.required ? at : -NEVER) > MEMORY;
  }

  /** What others report can only shrink, or grow older. Of the `listed` replicas, INFO is the better witness. */
  private hear(announced: Announcement | undefined, listed: number): void {
    const { reported } = this;
    const count = Math.min(reported.count, Math.max(announced?.count ?? 0, reported.expected));
    reported.count = count > listed ? count : 0;
    if (announced?.lastSeen && announced.count >= count) {
      reported.at = Math.min(reported.at, (announced.lastSeen + 1) * 1000 - this.clockOffset);
    }
  }

  /** How many were in step at the last reading, or have been since. */
  private get inStep(): number {
    return Math.max(this.untried, ...[...this.seenAt].map(([count, at]) => (this.readAt - at < IN_STEP ? count : 0)));
  }

  /** Keeps at most `most` replicas, and none that had been missing for `MEMORY` at `time`. */
  private forget(most: number, time: number): void {
    for (const [count, at] of this.seenAt) {
      if (count > most || time - at > MEMORY) this.seenAt.delete(count);
      if (count > most && time - at <= MEMORY) this.saw(most, at);
    }
    this.reported.count = time - this.reported.at > MEMORY ? 0 : Math.min(this.reported.count, most);
    this.decide();
  }

  private decide(): void {
    if (this.setting !== 'auto') return;
    const seen = this.canWait ? Math.max(0, ...this.seenAt.keys()) : 0;
    this.required = this.canWait ? Math.max(seen, this.untried, this.reported.count) : 0;
    const lastSeen = this.serverSecond(this.seenAt.get(seen) ?? 0);
    this.announcement = seen > 0 ? channelOf(this.base, { count: seen, lastSeen }) : undefined;
  }

  private serverSecond(time: number): number {
    return Math.floor((time + this.clockOffset) / 1000);
  }

  private get base(): string {
    return `${this.channelPrefix}replicas:${this.primary}`;
  }
}
