import { now } from '../../support/time.js';
import type { Socket } from './socket.js';

/** How long a replica that has gone is still counted, so that a cut link does not switch confirmation off. */
const MEMORY = 60_000;
/** The numbers of confirmations that one client can tell another of. */
const ANNOUNCED = [1, 2, 3, 4];

/** How many replicas must confirm a grant. */
export type ReplicaSetting = number | 'auto';

/**
 * Keeps count of a primary's replicas. Redis does not say that it had one a moment ago, so a client that has
 * seen some subscribes to a channel named for that, and a newcomer looks for such subscribers. That needs no key.
 */
export class ReplicaTracker {
  required: number;
  /** The channel that tells others what this client has seen for itself. */
  announcement: string | undefined = undefined;
  private readonly seenAt = new Map<number, number>();
  private fromOthers = { required: 0, at: 0 };
  private primary = '';
  private canWait = true;

  constructor(
    private readonly socket: Socket,
    private readonly setting: ReplicaSetting,
    private readonly channelPrefix: string,
  ) {
    this.required = setting === 'auto' ? 0 : setting;
  }

  /** Rejects if the server is itself a replica. */
  async count(newConnection: boolean): Promise<void> {
    const { socket } = this;
    const auto = this.setting === 'auto';
    const [info, waited] = await Promise.all([
      socket.askIfAllowed('info', 'replication'),
      auto && newConnection ? socket.askIfAllowed('wait', 0, 0) : undefined,
    ]);
    const text = String(info ?? '');
    if (/^role:(?:slave|replica)/m.test(text)) throw new Error('The server is a replica, not a primary');
    if (newConnection) this.canWait = waited !== undefined;
    if (!auto || !this.canWait) {
      if (auto) this.required = 0;
      return;
    }
    // Without INFO, WAIT still tells how many replicas are up to date with this connection.
    const count = info
      ? (text.match(/^(?:slave|replica)\d+:.*state=online/gm)?.length ?? 0)
      : Number(waited ?? (await socket.askIfAllowed('wait', 0, 0)) ?? 0);
    const seen = this.note(/^master_replid:(\w+)/m.exec(text)?.[1] ?? socket.peer, count);
    // A server without a backlog has had no replica for a long time.
    if (newConnection && !text.includes('repl_backlog_active:0')) await this.askOthers();
    this.required = Math.max(seen, now() - this.fromOthers.at < MEMORY ? this.fromOthers.required : 0);
    this.announcement = seen > 0 ? this.channelFor(Math.min(seen, ANNOUNCED.length)) : undefined;
  }

  /** Returns the confirmations that this client's own observations call for. */
  private note(primary: string, count: number): number {
    const time = now();
    if (primary !== this.primary) {
      this.seenAt.clear();
      this.fromOthers.required = 0;
    }
    this.primary = primary;
    this.seenAt.set(count, time);
    for (const [seen, at] of this.seenAt) if (time - at > MEMORY) this.seenAt.delete(seen);
    return Math.ceil(Math.max(...this.seenAt.keys()) / 2);
  }

  private async askOthers(): Promise<void> {
    const channels = ANNOUNCED.map((required) => this.channelFor(required));
    const counts = (await this.socket.askIfAllowed('pubsub', 'numsub', ...channels)) as unknown[] | undefined;
    this.fromOthers = { required: ANNOUNCED.findLast((required) => counts?.[2 * required - 1]) ?? 0, at: now() };
  }

  private channelFor(required: number): string {
    return `${this.channelPrefix}replicas:${this.primary}:${required}`;
  }
}
