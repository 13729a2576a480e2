import { isPermanent } from './failures.js';
import type { Socket } from './socket.js';

/** One lock's channels. Before the script publishes on one of Java's, it publishes on `key`. */
export interface Topic {
  readonly key: string;
  readonly channels: readonly string[];
  /** Something may have changed: Java has announced a release, or the subscription has only now begun. */
  heard(releases: number): void;
}

/** In Redisson mode, the subscriptions to Java's channels on one server. They last until the socket closes. */
export class Overhearing {
  /** By channel. Java gives the names `x` and `{x}` the same channels. */
  private readonly topics = new Map<string, Topic[]>();
  /** What the commands of each family of pub/sub start with: Java may use either. */
  private families: readonly string[] = [];
  private nextIsOwn = false;

  constructor(
    private readonly socket: Socket,
    private readonly refused: (error: Error) => void,
  ) {}

  restart(families: readonly string[]): void {
    this.families = families;
    this.topics.clear();
  }

  add(topic: Topic): void {
    if (this.families.length === 0 || this.topics.has(topic.key)) return;
    for (const channel of [topic.key, ...topic.channels]) this.topics.set(channel, [...this.on(channel), topic]);
    this.send('subscribe', [topic.key, ...topic.channels]).then(
      () => topic.heard(0),
      (error: Error) => isPermanent(error) && this.refused(error),
    );
  }

  remove(topic: Topic): void {
    if (!this.topics.has(topic.key)) return;
    const channels = [topic.key, ...topic.channels];
    for (const channel of channels)
      this.topics.set(
        channel,
        this.on(channel).filter((other) => other !== topic),
      );
    const unused = channels.filter((channel) => this.on(channel).length === 0 && this.topics.delete(channel));
    this.send('unsubscribe', unused).catch(() => {});
  }

  heard(channel: string): void {
    const topics = this.on(channel);
    const isOwn = this.nextIsOwn;
    this.nextIsOwn = channel === topics[0]?.key;
    if (!isOwn && !this.nextIsOwn) for (const topic of topics) topic.heard(1);
  }

  private on(channel: string): Topic[] {
    return this.topics.get(channel) ?? [];
  }

  private send(command: string, channels: readonly string[]): Promise<unknown> {
    return Promise.all(this.families.map((family) => this.socket.ask(family + command, ...channels)));
  }
}
