import type { ClientInfo, HolderState, LockState, Message, Reply } from '../../core/backend.js';
import type { Layout } from './layout.js';

/** One line of the script's reply: "<outcome> <value> <detail>". Each verb's Lua file says what its lines mean. */
export interface Line {
  readonly outcome: Reply['outcome'] | 'clash' | 'late' | 'error';
  readonly value: number;
  readonly detail: string;
}

export const GRANTED: Line = { outcome: 'granted', value: 0, detail: '' };
export const OK: Line = { outcome: 'ok', value: 0, detail: '' };

export function parseLine(text: string): Line {
  const [, outcome, value = 0, detail = ''] = /^(\S*)(?: (\S*)(?: (.*))?)?/s.exec(text) as RegExpExecArray;
  return { outcome: outcome as Line['outcome'], value: Number(value), detail };
}

export function tookEffect({ outcome }: Line): boolean {
  return outcome === 'granted' || outcome === 'found' || outcome === 'ok';
}

/** For a line that is neither an error nor a bare outcome. `readResult` is given the detail's JSON. */
export function toReply({ outcome, value, detail }: Line, readResult?: (json: never) => unknown): Reply {
  if (outcome === 'queued' || outcome === 'waiting') return { outcome, checkIn: value, ahead: detail };
  const result = readResult?.((detail ? JSON.parse(detail) : undefined) as never);
  return { outcome: outcome as Reply['outcome'], token: value || undefined, result };
}

/** "<kind> <id> <value> <token> <key as JSON>". Undefined for a kind that only a later release knows. */
export function parseMessage(text: string, layout: Layout): Message | undefined {
  const [kind, id = '', value, token, ...key] = text.split(' ');
  if (kind === 'expiring') return { kind, id, checkIn: Number(value) };
  if (kind === 'extended') return { kind, id, lease: Number(value) };
  if (kind === 'evicted') return { kind, id };
  if (kind !== 'granted') return undefined;
  return {
    kind,
    id,
    expiry: Number(value),
    token: Number(token) || undefined,
    // Only a grant that nobody waits for needs it.
    get name() {
      return layout.nameOf(JSON.parse(key.join(' ')));
    },
  };
}

type Entry = Omit<HolderState, 'client' | 'token'> & { readonly card: string; readonly token?: string };

export function readLockState(state: Omit<LockState, 'holders' | 'waiters'> & Record<'holders' | 'waiters', Entry[]>) {
  const read = ({ card, token, ...entry }: Entry): HolderState => ({
    ...entry,
    client: readClientInfo(card),
    token: token === undefined ? undefined : Number(token),
  });
  return { ...state, holders: state.holders.map(read), waiters: state.waiters.map(read) } satisfies LockState;
}

/** "<client id> <pid> <host> <label>" */
function readClientInfo(text: string): ClientInfo {
  const [, pid = 0, host = '', ...words] = text.split(' ');
  return { host, pid: Number(pid), label: words.join(' ') || undefined };
}
