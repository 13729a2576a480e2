import type { Delivery, Message, Reply, Sender, Session } from '../../core/backend.js';
import { ListNode } from '../../support/list.js';
import { ignore } from '../../support/promises.js';
import { now } from '../../support/time.js';
import { type Line, toReply } from './decode.js';
import type { EncodedCommand } from './encode.js';
import { slotOf } from './slot.js';

export class RedisSession implements Session {
  serverTime = 0;
  /** The reading was taken between these two local times. */
  sentAt = 0;
  receivedAt = 0;

  readClock(seconds: string, micros: string | undefined, sentAt: number, receivedAt: number): void {
    this.serverTime = Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
    this.sentAt = sentAt;
    this.receivedAt = receivedAt;
  }
}

/** What the store reports unasked. */
export interface StoreListener {
  message(message: Message, session: Session | undefined): void;
  unsure(session: Session): void;
  error(error: Error): void;
}

/** What a delivery asks its `Store`. */
export interface Carrier {
  silentSince(delivery: RedisDelivery): number;
  explainSilence(delivery: RedisDelivery): Error;
  hurry(delivery: RedisDelivery, since: number): void;
}

/** One command on its way to Redis. Its batcher, router and store note on it how far it has got. */
export class RedisDelivery extends ListNode<RedisDelivery> implements Delivery {
  readonly createdAt = now();
  withdrawn = false;
  sent = false;
  /** Why it has had to wait or be sent again. */
  setback: Error | undefined = undefined;
  /** How often Redis has turned it away; 0 again once it is answered. */
  refusals = 0;
  /** The node that an ASK reply sends it to, once. */
  detour: string | undefined = undefined;
  private knownSlot = -1;

  /** Neighbouring acquisitions of one `group` are granted all or none. */
  constructor(
    private readonly carrier: Carrier,
    readonly sender: Sender,
    readonly key: string,
    readonly command: EncodedCommand,
    readonly group: object | undefined,
    private readonly readResult: ((json: never) => unknown) | undefined,
  ) {
    super();
  }

  get slot(): number {
    if (this.knownSlot < 0) this.knownSlot = slotOf(this.key);
    return this.knownSlot;
  }

  /** Whether it ends a request, and could end no other if it ran again. A spin lock's owner may hold that anew. */
  get mayRepeatRelease(): boolean {
    const { verb, plain } = this.command;
    return (verb === 'release' || verb === 'evict') && !(plain && this.sender.spec.owner !== undefined);
  }

  /** The same command, with nobody waiting for it. */
  repeat(): RedisDelivery {
    const { spec, id, doubted } = this.sender;
    const unheard = { spec, id, doubted, doubt: ignore, answered: ignore, failed: () => copy.withdraw() };
    const copy: RedisDelivery = new RedisDelivery(this.carrier, unheard, this.key, this.command, undefined, undefined);
    return copy;
  }

  answer(line: Line, sentAt: number, session: Session): void {
    this.withdrawn = true;
    this.refusals = 0;
    const isBare = line.value === 0 && line.detail === '' && !this.readResult;
    this.sender.answered(isBare ? (line as Reply) : toReply(line, this.readResult), sentAt, session);
  }

  withdraw(): void {
    this.withdrawn = true;
    this.unlink();
  }

  silentSince(): number {
    return this.carrier.silentSince(this);
  }

  explainSilence(): Error {
    return this.carrier.explainSilence(this);
  }

  hurry(since: number): void {
    this.carrier.hurry(this, since);
  }
}
