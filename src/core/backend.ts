// What the core needs from a place that keeps locks. docs/protocol.md gives each command's rules.

import type { ServerInfo } from './server-info.js';

/** What a lock object asks for, the same on every call. */
export interface LockSpec {
  readonly name: string;
  readonly kind: 'lock' | 'semaphore' | 'latch';
  /** How much of the capacity a request takes: 1 for a reader, or a number of permits. Undefined: all of it. */
  readonly weight: number | undefined;
  /** A semaphore's capacity. */
  readonly permits: number | undefined;
  readonly fenced: boolean;
  /** The named owner, who shares one hold among all its requests. */
  readonly owner: string | undefined;
  /** Strict arrival order. Otherwise the tasks of one client may pass the lock among themselves. */
  readonly fair: boolean;
  /** It is one side of a read-write lock. */
  readonly readWrite: boolean;
}

/** Joins the queue, or reports on a request that has joined. */
export interface Acquire {
  readonly verb: 'acquire';
  readonly lease: number;
  /** The lease of a grant that is made while the request waits. It is kept short, in case the waiter has died. */
  readonly pushedLease: number;
  /** Leave the queue unless granted now. */
  readonly last: boolean;
  /** Neighbouring last tries of one group are granted all or none, where one step can reach them all. */
  readonly group: object | undefined;
}

/** Lengthens a hold, and never shortens it. A lease of 0 only asks whether the hold stands. */
export interface Renew {
  readonly verb: 'renew';
  readonly lease: number;
  /** Give it a token if it has none. */
  readonly fenced: boolean;
  /** Make it a reader's. */
  readonly downgrade: boolean;
  /** It comes from the named owner elsewhere, so those who took the hold are told. */
  readonly announce: boolean;
}

/** Ends a hold or a wait. If the sender is doubted, its id is refused until every copy is void. */
export interface Release {
  readonly verb: 'release';
  /** End a named owner's hold even though other requests share it. */
  readonly forAll: boolean;
}

/** Reads a lock and changes nothing. */
export interface Inspect {
  readonly verb: 'inspect';
  /** True: list the waiters too, and accept a name of any kind. Otherwise another kind than the spec's is a clash. */
  readonly full: boolean;
  /** The most holders to list, and the most waiters. */
  readonly most?: number;
  /** List only the hold that the spec's named owner has with the spec's weight. */
  readonly ofOwner?: boolean;
}

/** Every command may run twice, late or out of order. */
export type Command =
  | Acquire
  | Renew
  | Release
  | Inspect
  // Ends the hold that has the sender's id, and tells its client.
  | { readonly verb: 'evict' }
  // Joins a condition's list, and is answered as an acquire is.
  | { readonly verb: 'park'; readonly condition: string; readonly lease: number; readonly pushedLease: number }
  // Moves a parked request to the queue. `gone` if a signal came first.
  | { readonly verb: 'wake'; readonly condition: string }
  // These two act once for each id.
  | { readonly verb: 'signal'; readonly condition: string; readonly all: boolean }
  // Counts a latch down, unless it sets or clears the count. `gone` if there was nothing to do.
  | { readonly verb: 'count'; readonly set?: number; readonly clear?: boolean }
  // These three are about the servers, and the spec's name is only for error messages.
  | { readonly verb: 'shards' }
  | { readonly verb: 'scan'; readonly shard: string; readonly pattern: string; readonly cursor: string | undefined }
  | { readonly verb: 'describe'; readonly shard: string };

/** The `result` of the commands that have one. */
export interface Results {
  inspect: LockState;
  /** An id for each primary. */
  shards: readonly string[];
  /** Some of the names in use that match the glob. A name may come twice. The last page has no cursor. */
  scan: { readonly names: readonly string[]; readonly cursor: string | undefined };
  describe: ServerInfo;
}

export interface Reply<Result = unknown> {
  /**
   * An acquire of a new id is `granted` or `queued`, and one of a known id is `found` or `waiting`. A last try
   * is `refused` rather than left to wait. Other commands are `ok`, or `gone` if their object is not there.
   */
  readonly outcome: 'granted' | 'found' | 'queued' | 'waiting' | 'refused' | 'ok' | 'gone';
  /** The token of a fenced hold. */
  readonly token?: number;
  /** `queued`, `waiting`: the ms until a holder may lapse, when the request should check in. */
  readonly checkIn?: number;
  /** `queued`: the id right before this one, which for the head of the queue is the newest holder's. */
  readonly ahead?: string;
  readonly result?: Result;
}

/** News about a request that its client has not asked for. Any message may be lost or late. */
export type Message =
  // `expiry` is by the server's clock.
  | {
      readonly kind: 'granted';
      readonly id: string;
      readonly name: string;
      readonly expiry: number;
      readonly token: number | undefined;
    }
  | { readonly kind: 'expiring'; readonly id: string; readonly checkIn: number }
  | { readonly kind: 'extended'; readonly id: string; readonly lease: number }
  | { readonly kind: 'evicted'; readonly id: string };

/** One unbroken connection to one server, with the latest reading of that server's clock. */
export interface Session {
  readonly serverTime: number;
  /** A local time before the reading was taken. */
  readonly sentAt: number;
}

/** The request that a command is about, and where its reply goes. None of this is called from inside `send`. */
export interface Sender {
  readonly spec: LockSpec;
  /** "<client id>:<anything unique>" */
  readonly id: string;
  /** Whether `doubt` has been called. */
  readonly doubted: boolean;
  /** A copy of one of its commands has gone unanswered. That copy may have run, or may still. */
  doubt(): void;
  /** `sentAt` is the local time at which the answered copy left. */
  answered(reply: Reply, sentAt: number, session: Session): void;
  /** Only for a failure that trying again cannot mend. */
  failed(error: Error): void;
}

/** A command on its way. The backend sends it again and again until it is answered, fails or is withdrawn. */
export interface Delivery {
  /** Whether a copy has left. */
  readonly sent: boolean;
  /** Its sender hears no more of it, except through `doubt`. A copy that has left may still run. */
  withdraw(): void;
  /** The local time since which the backend has owed an answer. */
  silentSince(): number;
  /** The error for a caller who gives up on it. */
  explainSilence(): Error;
  /** It has been unanswered `since`, and a lease would end before the normal timeout: reconnect early. */
  hurry(since: number): void;
}

export interface BackendListener {
  /** `session` is given if a grant may be believed without asking: it is the one whose clock the expiry is by. */
  message(message: Message, session: Session | undefined): void;
  /** What was learnt on `session` may be out of date: it has ended, or messages were missed. */
  unsure(session: Session): void;
}

/** A client's use of one lock, for a backend that has to watch locks from outside. */
export interface Watch {
  /** One of the client's requests has joined the queue. */
  queued(): void;
  end(): void;
}

export interface Backend {
  /** Unique, and free of spaces, colons and braces. */
  readonly clientId: string;
  /** The same for two backends whose locks of one name are the same lock. */
  readonly address: string;
  /** Whether a lock may pass between the tasks of one client without the backend knowing. */
  readonly allowsPassing: boolean;
  /** Another library takes a multi-lock's members in the order given, so Baton must do the same. */
  readonly keepsOrder?: boolean;
  /** Called once, before anything is sent. */
  listen(listener: BackendListener): void;
  /** Commands run in the order in which they are sent, faults aside. One that is `commandTimeout` late is void. */
  send(sender: Sender, command: Command): Delivery;
  /** Throws a `TypeError` if it cannot keep such a lock. */
  check?(spec: LockSpec): void;
  watch?(spec: LockSpec): Watch;
  /** Before `close`: waits up to `patience` ms for what it does on its own, such as making a release last. */
  settle?(patience: number): Promise<void>;
  close(): void;
}

/** A lock, semaphore or latch at one moment. Requests that have lapsed are left out. */
export interface LockState {
  readonly kind: LockSpec['kind'];
  readonly capacity: number;
  /** The weight of all holders. */
  readonly used: number;
  /** What a latch still has to be counted down. */
  readonly count: number;
  /** Oldest first. */
  readonly holders: readonly HolderState[];
  /** The queue in order, and then those at conditions. */
  readonly waiters: readonly RequestState[];
}

export interface RequestState {
  /** Empty for a holder that Baton did not make, and so must not evict. */
  readonly id: string;
  readonly client: ClientInfo;
  /** Undefined: all of a lock. */
  readonly weight?: number;
  readonly owner?: string;
  /** The ms since it was granted, or joined the queue. */
  readonly elapsed: number;
  readonly condition?: string;
}

export interface HolderState extends RequestState {
  readonly timeLeft: number;
  readonly token?: number;
}

export interface ClientInfo {
  readonly host: string;
  readonly pid: number;
  readonly label: string | undefined;
}
