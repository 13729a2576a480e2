import { ReplicationError } from '../../errors.js';
import { NEVER, now } from '../../support/time.js';
import type { RedisDelivery } from './delivery.js';
import { isSwitchedOff } from './failures.js';
import type { ReplicaTracker } from './replica-tracker.js';
import type { Socket } from './socket.js';

/** WAIT blocks its connection, so it is asked in short slices, between which other calls get through. */
const WAIT_SLICE = 100;

/** A reply that counts once the replicas have what its call wrote. */
export interface Unconfirmed {
  readonly delivery: RedisDelivery;
  readonly serial: number;
  confirm(): void;
}

/** Holds grants and renewals back until a primary's replicas have them. One WAIT serves all that are pending. */
export class Replicas {
  /** When WAIT last answered: a primary that waits for its replicas is not silent. */
  heardAt = 0;
  private pending: Unconfirmed[] = [];
  /** Releases that have been answered, and that a failover could still undo. */
  private releases: Omit<Unconfirmed, 'confirm'>[] = [];
  /** Their copies, since the connection ended. */
  private repeats: RedisDelivery[] = [];
  /** The latest call that may need confirming, and the latest that a WAIT in flight covers. */
  private written = 0;
  private covered: number | undefined = undefined;
  /** When too few replicas will have confirmed for so long that it is reported. */
  private reportAt: number | undefined = undefined;

  constructor(
    private readonly socket: Socket,
    readonly tracker: ReplicaTracker,
    private readonly commandTimeout: number,
    private readonly reportError: (error: Error) => void,
  ) {}

  /** Notes that a call has left which may grant or renew, and sends WAIT right behind it. */
  follow(serial: number): void {
    this.written = serial;
    this.wait();
  }

  hold(reply: Unconfirmed): void {
    this.pending.push(reply);
    this.written = Math.max(this.written, reply.serial);
    this.wait();
  }

  /** Nobody waits for the replicas to have a release. The next WAIT covers it. */
  noteRelease(delivery: RedisDelivery, serial: number): void {
    this.releases.push({ delivery, serial });
  }

  /** For releases that no grant has followed. Returns whether there are any. */
  confirmReleases(): boolean {
    const serial = this.releases.at(-1)?.serial;
    if (serial !== undefined) this.follow(Math.max(serial, this.written));
    this.repeats = this.repeats.filter(({ withdrawn }) => !withdrawn);
    return serial !== undefined || this.repeats.length > 0;
  }

  /** WAIT speaks only for its own connection. Returns the commands that must write again on the next. */
  disconnected(): RedisDelivery[] {
    this.covered = undefined;
    const repeats = this.releases.splice(0).map(({ delivery }) => delivery.repeat());
    this.repeats = this.repeats.concat(repeats);
    return [...repeats, ...this.pending.splice(0).map(({ delivery }) => delivery)];
  }

  private wait(): void {
    if (this.covered !== undefined) return;
    const { written } = this;
    const { required } = this.tracker;
    this.covered = written;
    this.socket.send(
      'wait',
      [String(required), String(Math.ceil(Math.min(WAIT_SLICE, this.commandTimeout / 4)))],
      (count) => this.settle(written, Number(count)),
      (error) => (isSwitchedOff(error) ? this.settle(written, 0, error) : this.socket.reset(error)),
    );
  }

  /** A reply that too few have confirmed goes on waiting, for as long as its sender does. */
  private settle(covered: number, count: number, refusal?: Error): void {
    if (this.covered !== covered) return;
    const { required } = this.tracker;
    const shortfall = refusal
      ? `Redis refused WAIT (${refusal.message}). Allow it, or set the replicas option to 0.`
      : `only ${count} of ${required} replicas confirmed it. Check the replicas, or lower the replicas option.`;
    this.heardAt = now();
    this.reportAt = count < required ? (this.reportAt ?? this.heardAt + this.commandTimeout) : undefined;
    // Once per outage, because a call without a time limit would otherwise wait without a word.
    if (this.heardAt > (this.reportAt ?? NEVER)) {
      this.reportAt = NEVER;
      this.reportError(new ReplicationError(undefined, `A write is waiting: ${shortfall}`));
    }
    if (count >= required || refusal) this.releases = this.releases.filter(({ serial }) => serial > covered);
    for (const reply of this.pending.splice(0)) {
      const { delivery } = reply;
      if (delivery.withdrawn) continue;
      if (reply.serial > covered) {
        this.pending.push(reply);
      } else if (count >= required) {
        this.tracker.saw(count, this.heardAt);
        reply.confirm();
      } else {
        if (refusal || !(delivery.setback instanceof ReplicationError))
          delivery.setback = new ReplicationError(delivery.sender.spec.name, shortfall);
        if (refusal) delivery.sender.failed(delivery.setback);
        else this.pending.push(reply);
      }
    }
    this.covered = undefined;
    if (this.pending.length > 0 || this.written > covered) this.wait();
  }
}
