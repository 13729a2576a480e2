/** What the script answers, and what it tells a client unasked. */

type Outcome = 'granted' | 'found' | 'queued' | 'waiting' | 'refused' | 'ok' | 'gone' | 'clash' | 'late' | 'error';

/** One line of the script's reply: "<outcome> <value> <detail>". Each verb's Lua file says what its lines mean. */
export interface Reply {
  readonly outcome: Outcome;
  readonly value: number;
  readonly detail: string;
}

const GRANTED: Reply = { outcome: 'granted', value: 0, detail: '' };
const OK: Reply = { outcome: 'ok', value: 0, detail: '' };

export function parseReply(line: string): Reply {
  if (line === 'granted') return GRANTED;
  if (line === 'ok') return OK;
  const [outcome, value = 0, ...detail] = line.split(' ');
  return { outcome: outcome as Outcome, value: Number(value), detail: detail.join(' ') };
}

export function tookEffect({ outcome }: Reply): boolean {
  return outcome === 'granted' || outcome === 'found' || outcome === 'ok';
}

/** News about a request: "<kind> <id> <value> <token> <key as JSON>". */
export interface Message {
  readonly kind: 'granted' | 'expiring' | 'extended' | 'evicted';
  readonly id: string;
  /** `granted`: the expiry, by the server's clock. `expiring`: the ms until it should ask. `extended`: the lease. */
  readonly value: number;
  /** `granted`: the fencing token, or 0. */
  readonly token: number;
  /** `granted`: the lock's key, as JSON. */
  readonly detail: string;
}

export function parseMessage(line: string): Message {
  const [kind, id = '', value = 0, token = 0, ...detail] = line.split(' ');
  return { kind: kind as Message['kind'], id, value: Number(value), token: Number(token), detail: detail.join(' ') };
}

/** The answer to a survey. */
export interface Survey {
  /** The weight of all holders. */
  readonly used: number;
  /** What a latch still has to be counted down. */
  readonly count: number;
  readonly holders: readonly SurveyedHolder[];
}

export interface SurveyedHolder {
  /** Empty for a spin lock's value that Baton did not make up. */
  readonly id: string;
  readonly exclusive: boolean;
  readonly timeLeft: number;
}

/** The answer to an inspection. */
export interface Inspection {
  readonly kind: 'lock' | 'semaphore' | 'latch';
  readonly capacity: number;
  readonly count: number;
  readonly holders: readonly InspectedRequest[];
  readonly waiters: readonly InspectedRequest[];
}

export interface InspectedRequest {
  readonly card: string;
  readonly weight?: number;
  readonly owner?: string;
  readonly elapsed: number;
  readonly timeLeft: number;
  readonly token?: string;
  readonly condition?: string;
}
