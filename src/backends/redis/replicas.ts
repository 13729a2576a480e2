import { ReplicationError } from '../../errors.js';
import { now } from '../../support/time.js';
import type { RedisDelivery } from './delivery.js';
import { isPermanent } from './failures.js';
import type { ReplicaTracker } from './replica-tracker.js';
import type { Socket } from './socket.js';

/** WAIT blocks its connection, so it is asked in short slices, between which other calls get through. */
const WAIT_SLICE = 100;

/** A reply that counts once the replicas have what its call wrote. */
export interface Unconfirmed {
  readonly delivery: RedisDelivery;
  readonly serial: number;
  readonly since: number;
  confirm(): void;
}

/** Holds grants and renewals back until a primary's replicas have them. One WAIT serves all that are pending. */
export class Replicas {
  /** When WAIT last answered: a primary that waits for its replicas is not silent. */
  heardAt = 0;
  private pending: Unconfirmed[] = [];
  /** The latest call that may need confirming, and the latest that a WAIT in flight covers. */
  private written = 0;
  private covered: number | undefined = undefined;

  constructor(
    private readonly socket: Socket,
    readonly tracker: ReplicaTracker,
    private readonly commandTimeout: number,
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

  /** WAIT speaks only for its own connection. Returns the commands that must write again on the next. */
  disconnected(): RedisDelivery[] {
    this.covered = undefined;
    return this.pending.splice(0).map(({ delivery }) => delivery);
  }

  private wait(): void {
    if (this.covered !== undefined) return;
    const { written } = this;
    const { required } = this.tracker;
    this.covered = written;
    this.socket.send(
      'wait',
      [String(required), String(Math.ceil(Math.min(WAIT_SLICE, this.commandTimeout / 4)))],
      (count) => this.settle(written, Number(count) >= required, `only ${count} of ${required} replicas confirmed it`),
      (error) => {
        if (isPermanent(error)) this.settle(written, false, `Redis refused WAIT (${error.message})`, true);
        else this.socket.reset(error);
      },
    );
  }

  private settle(covered: number, confirmed: boolean, shortfall: string, final = false): void {
    if (this.covered !== covered) return;
    const time = now();
    this.heardAt = time;
    for (const reply of this.pending.splice(0)) {
      const { delivery } = reply;
      if (delivery.withdrawn) continue;
      if (reply.serial > covered) {
        this.pending.push(reply);
      } else if (confirmed) {
        reply.confirm();
      } else {
        const advice = 'Check the replicas, or lower the replicas option.';
        delivery.setback = new ReplicationError(delivery.sender.spec.name, `${shortfall}. ${advice}`);
        if (final || time - reply.since >= this.commandTimeout) delivery.sender.failed(delivery.setback);
        else this.pending.push(reply);
      }
    }
    this.covered = undefined;
    if (this.pending.length > 0 || this.written > covered) this.wait();
  }
}
