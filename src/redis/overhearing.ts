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
  private readonly topics = new Map<string, Topic>();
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
    for (const channel of [topic.key, ...topic.channels]) this.topics.set(channel, topic);
    this.send('subscribe', topic).then(
      () => topic.heard(0),
      (error: Error) => isPermanent(error) && this.refused(error),
    );
  }

  remove(topic: Topic): void {
    if (!this.topics.has(topic.key)) return;
    for (const channel of [topic.key, ...topic.channels]) this.topics.delete(channel);
    this.send('unsubscribe', topic).catch(() => {});
  }

  heard(channel: string): void {
    const topic = this.topics.get(channel);
    const isOwn = this.nextIsOwn;
    this.nextIsOwn = channel === topic?.key;
    if (!isOwn && !this.nextIsOwn) topic?.heard(1);
  }

  private send(command: string, { key, channels }: Topic): Promise<unknown> {
    return Promise.all(this.families.map((family) => this.socket.ask(family + command, key, ...channels)));
  }
}
