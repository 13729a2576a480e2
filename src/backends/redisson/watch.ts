import type { Delivery, LockSpec, Sender, Watch } from '../../core/backend.js';
import type { Alarm, Scheduler } from '../../core/scheduler.js';
import { encodeTerms } from '../redis/encode.js';
import type { Store } from '../redis/store.js';
import type { RedissonLayout } from './layout.js';
import { RedissonSubscriber, type Topic } from './subscriber.js';

/** A hold that ends sooner than this is not worth a subscription. */
const FIRST_LOOK = 100;
const LOOK_PERIOD = 1000;

/**
 * Java knows nothing of the queue. So while a client uses a lock it listens on Java's channels, and has the
 * script look at Java's hash, with the verb `nudge`, whenever something may have changed.
 */
export class LockWatch implements Watch, Topic, Sender, Alarm {
  position = -1;
  readonly background = true;
  readonly key: string;
  readonly id: string;
  readonly doubted = false;
  private users = 0;
  private subscriber: RedissonSubscriber | undefined = undefined;
  private nudge: Delivery | undefined = undefined;
  /** Releases that the script has not been told of; undefined if it need not look again. */
  private untold: number | undefined = undefined;

  constructor(
    private readonly store: Store,
    private readonly layout: RedissonLayout,
    private readonly scheduler: Scheduler,
    readonly spec: LockSpec,
    private readonly javaType: string,
    private readonly ended: () => void,
  ) {
    this.key = layout.keyOf(spec.name);
    this.id = `${store.clientId}:nudge`;
    scheduler.set(this, scheduler.now() + FIRST_LOOK);
  }

  get channels(): string[] {
    return this.layout.channelsOf(this.key);
  }

  begin(): void {
    this.users++;
  }

  end(): void {
    this.users--;
  }

  /** Subscribes, and follows the lock if it has moved to another server. */
  queued(): void {
    const subscriber = RedissonSubscriber.on(this.store.connectionAt(this.key).subscriber);
    if (subscriber !== this.subscriber) this.subscriber?.remove(this);
    this.subscriber = subscriber;
    subscriber.add(this);
  }

  heard(releases: number): void {
    this.untold = (this.untold ?? 0) + releases;
    if (!this.nudge) this.sendNudge();
  }

  ring(time: number): void {
    if (this.users === 0) {
      this.nudge?.withdraw();
      this.subscriber?.remove(this);
      this.ended();
      return;
    }
    this.queued();
    // Java forces a fair lock open without a word, and its readers' renewals can shorten a hash that ours share.
    if (this.javaType !== 'plain') this.heard(0);
    this.scheduler.set(this, time + LOOK_PERIOD);
  }

  doubt(): void {}

  answered(): void {
    this.sendNudge();
  }

  /** Check-ins and renewals find out the same, only later, and report what fails. */
  failed(): void {
    this.sendNudge();
  }

  private sendNudge(): void {
    const heard = this.untold;
    this.untold = this.nudge = undefined;
    if (heard === undefined || this.users === 0) return;
    this.nudge = this.store.send(this, this.key, encodeTerms({ verb: 'nudge', heard, java: this.javaType }));
  }
}
