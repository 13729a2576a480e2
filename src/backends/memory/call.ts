// What a client sends to a store, and what comes back.

import type { ClientInfo, Command, LockSpec, Message, Reply } from '../../core/backend.js';
import type { KeyClashError } from '../../errors.js';
import type { Budget } from './budget.js';

export interface Caller {
  readonly id: string;
  readonly info: ClientInfo;
  readonly commandTimeout: number;
  /** It has subscribed, so it is dead if its subscription is gone. */
  readonly listening: boolean;
}

/** One command about one request. */
export interface Operation {
  readonly spec: LockSpec;
  readonly id: string;
  /** A copy of one of the request's commands may still be on its way. */
  readonly doubted: boolean;
  readonly command: Command;
}

/** Operations that run in order, with nothing in between. */
export interface Call {
  readonly caller: Caller;
  readonly operations: readonly Operation[];
  /** The store's time after which the call does nothing. */
  readonly voidAfter: number;
}

/** `late`: the operation is not done, and should be sent again. */
export type Answer = Reply | KeyClashError | 'late';

export interface CallResult {
  /** One for each operation. */
  readonly answers: readonly Answer[];
  /** For the caller and for other clients. */
  readonly messages: readonly Message[];
}

/** What the rules may know and do during one call. */
export interface CallContext extends Call {
  /** Whole milliseconds. */
  readonly now: number;
  readonly budget: Budget;
  isSubscribed(clientId: string): boolean;
  tell(message: Message): void;
}

export const OK: Reply = { outcome: 'ok' };
export const GONE: Reply = { outcome: 'gone' };
export const REFUSED: Reply = { outcome: 'refused' };

export function clientOf(requestId: string): string {
  return requestId.slice(0, requestId.indexOf(':'));
}
