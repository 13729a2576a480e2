import { ignore } from '../../support/promises.js';
import { isPermanent } from '../redis/failures.js';
import type { Guest, Subscriber } from '../redis/subscriber.js';

/** One lock's channels. Before the script publishes on one of Java's, it publishes on `key`. */
export interface Topic {
  readonly key: string;
  readonly channels: readonly string[];
  /** Something may have changed: Java has announced a release, or the subscription has only now begun. */
  heard(releases: number): void;
}

/** The subscriptions to Java's channels on one server. They last until the socket closes. */
export class RedissonSubscriber implements Guest {
  /** By channel. Java gives the names `x` and `{x}` the same channels. */
  private readonly topics = new Map<string, Topic[]>();
  private nextIsOwn = false;

  private constructor(private readonly host: Subscriber) {}

  /** The one that shares `host`'s connection. */
  static on(host: Subscriber): RedissonSubscriber {
    return host.admit(() => new RedissonSubscriber(host));
  }

  reset(): void {
    this.topics.clear();
  }

  add(topic: Topic): void {
    if (this.host.families.length === 0 || this.topics.has(topic.key)) return;
    for (const channel of [topic.key, ...topic.channels]) this.topics.set(channel, [...this.topicsOn(channel), topic]);
    this.send('subscribe', [topic.key, ...topic.channels]).then(
      () => topic.heard(0),
      (error: Error) => isPermanent(error) && this.host.user.refused(error),
    );
  }

  remove(topic: Topic): void {
    if (!this.topics.has(topic.key)) return;
    const channels = [topic.key, ...topic.channels];
    for (const channel of channels)
      this.topics.set(
        channel,
        this.topicsOn(channel).filter((other) => other !== topic),
      );
    const unused = channels.filter((channel) => this.topicsOn(channel).length === 0 && this.topics.delete(channel));
    this.send('unsubscribe', unused).catch(ignore);
  }

  heard(channel: string): void {
    const topics = this.topicsOn(channel);
    const isOwn = this.nextIsOwn;
    this.nextIsOwn = channel === topics[0]?.key;
    if (!isOwn && !this.nextIsOwn) for (const topic of topics) topic.heard(1);
  }

  private topicsOn(channel: string): Topic[] {
    return this.topics.get(channel) ?? [];
  }

  /** On Cluster, Java may use the classic family of pub/sub or the sharded one. */
  private send(command: string, channels: readonly string[]): Promise<unknown> {
    return Promise.all(this.host.families.map((family) => this.host.socket.ask(family + command, ...channels)));
  }
}
