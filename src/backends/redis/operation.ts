import { ListNode } from '../../support/list.js';
import { now } from '../../support/time.js';
import type { Ask } from './asks.js';
import type { Message, Reply } from './protocol.js';
import { slotOf } from './slot.js';

/** The request that an operation is about, and where its result goes. */
export interface Sender {
  readonly name: string;
  readonly key: string;
  readonly id: string;
  /** Set once a copy of one of its operations has gone unanswered: that copy may have run, or may still. */
  doubted: boolean;
  answered(reply: Reply, sentAt: number, session: Session): void;
  /** Only for failures that trying again cannot mend. */
  failed(error: Error): void;
}

/** One unbroken connection to one server, with the latest reading of that server's clock. */
export class Session {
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
  /** `session` is the connection whose clock the message's times belong to, if that is known. */
  message(message: Message, session: Session | undefined): void;
  /** What was learnt on `session` may be out of date: it has ended, or messages were missed. */
  unsure(session: Session): void;
  error(error: Error): void;
}

/** One verb on one request. The store sends it until it is answered or withdrawn. */
export class Operation extends ListNode<Operation> {
  readonly createdAt = now();
  withdrawn = false;
  /** When it last left for Redis; 0 if it never has. */
  sentAt = 0;
  /** Why it has had to wait or be sent again. */
  setback: Error | undefined = undefined;
  refusals = 0;
  /** The node that an ASK reply sends it to, once. */
  detour: string | undefined = undefined;
  #slot = -1;

  /** Neighbouring acquisitions of one `group` are granted all or none. */
  constructor(
    readonly sender: Sender,
    readonly ask: Ask,
    readonly group: object | undefined,
  ) {
    super();
  }

  get slot(): number {
    if (this.#slot < 0) this.#slot = slotOf(this.sender.key);
    return this.#slot;
  }

  /** A copy that has already left may still run. */
  withdraw(): void {
    this.withdrawn = true;
    this.unlink();
  }
}
