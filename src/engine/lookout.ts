import type { RedissonLayout } from '../backends/redis/layout.js';
import type { Overhearing, Topic } from '../backends/redis/overhearing.js';
import { now } from '../support/time.js';
import type { Claim } from './claim.js';
import type { Engine } from './engine.js';
import type { Alarm } from './scheduler.js';

/** A hold that ends sooner than this is not worth a subscription. */
const FIRST_LOOK = 100;
const LOOK_PERIOD = 1000;

/**
 * In Redisson mode: Java knows nothing of the queue, so for each lock in use the client listens on Java's
 * channels, and has the script look at Java's hash when something may have changed.
 */
export class Lookout {
  private readonly watches = new Map<string, Watch>();

  constructor(
    private readonly engine: Engine,
    private readonly layout: RedissonLayout,
  ) {}

  /** The caller must `leave` it. */
  join(claim: Claim): Watch {
    const { key } = claim;
    const watch = this.watches.get(key) ?? new Watch(this.engine, this.layout, claim, () => this.watches.delete(key));
    this.watches.set(key, watch);
    watch.users++;
    return watch;
  }
}

export class Watch implements Alarm, Topic {
  position = -1;
  users = 0;
  readonly key: string;
  private overhearing: Overhearing | undefined = undefined;
  private nudging = false;
  /** Releases that the script has not been told of; undefined if it need not look again. */
  private untold: number | undefined = undefined;

  constructor(
    private readonly engine: Engine,
    private readonly layout: RedissonLayout,
    private readonly claim: Claim,
    private readonly ended: () => void,
  ) {
    this.key = claim.key;
    engine.scheduler.set(this, now() + FIRST_LOOK);
  }

  get channels(): string[] {
    return this.layout.channelsOf(this.key);
  }

  leave(): void {
    this.users--;
  }

  /** Also follows the lock to another server. */
  listen(): void {
    const overhearing = this.engine.store.overhearingAt(this.key);
    if (overhearing !== this.overhearing) this.overhearing?.remove(this);
    this.overhearing = overhearing;
    overhearing.add(this);
  }

  heard(releases: number): void {
    this.untold = (this.untold ?? 0) + releases;
    if (!this.nudging) this.nudge();
  }

  ring(time: number): void {
    if (this.users === 0) {
      this.overhearing?.remove(this);
      this.ended();
      return;
    }
    this.listen();
    // Java forces a fair lock open without a word, and its readers' renewals can shorten a hash that ours share.
    if (this.claim.mode.traits.java !== 'plain') this.heard(0);
    this.engine.scheduler.set(this, time + LOOK_PERIOD);
  }

  private async nudge(): Promise<void> {
    const { engine, claim } = this;
    this.nudging = true;
    while (this.untold !== undefined) {
      const heard = this.untold;
      this.untold = undefined;
      // Check-ins and renewals find out the same, only later, and report what fails.
      if (this.users > 0 && !engine.closing)
        await engine.ask(claim, claim.mode.ask({ verb: 'nudge', heard })).catch(() => {});
    }
    this.nudging = false;
  }
}
