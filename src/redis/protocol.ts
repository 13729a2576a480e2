/** The words that the client and the script exchange. */

/** A verb and its terms, as a run of batch.lua begins. */
export interface Ask {
  readonly shortcut: string;
  readonly lease: string;
  readonly terms: string;
  /** Its success counts only once the replicas have it. */
  readonly replicated: boolean;
  /** It may lead to messages for this client. */
  readonly listens: boolean;
}

function ask(terms: { verb: string; [term: string]: unknown }, lease = 0, shortcut = false): Ask {
  return {
    shortcut: shortcut ? terms.verb : '',
    lease: String(lease),
    terms: JSON.stringify(terms),
    replicated: lease > 0,
    listens: terms.verb === 'acquire',
  };
}

/** What a request asks of a lock. One instance serves many requests, so that its terms are encoded once. */
export class Mode {
  readonly exclusive: boolean;
  readonly #fields: object;
  readonly #plain: boolean;
  readonly #encoded = new Map<string | number, Ask>();

  /** Without a weight, a request takes the whole lock. */
  constructor(fields: { weight?: number; downgrade?: true }) {
    this.#fields = fields;
    this.#plain = !fields.downgrade;
    this.exclusive = fields.weight === undefined;
  }

  /** `last`: leave the queue unless granted now. `pushedLease`: the most that a hand-off may grant. */
  acquire(lease: number, pushedLease: number, last: boolean): Ask {
    const variant = last ? -lease : lease > pushedLease ? `${lease}/${pushedLease}` : lease;
    return (
      this.#encoded.get(variant) ??
      this.#encode(variant, lease, { verb: 'acquire', ...(last ? { last } : lease > pushedLease && { pushedLease }) })
    );
  }

  /** A lease of 0 only asks whether the hold still stands. */
  renew(lease: number): Ask {
    const variant = `renew ${lease}`;
    return this.#encoded.get(variant) ?? this.#encode(variant, lease, { verb: 'renew' });
  }

  #encode(variant: string | number, lease: number, terms: { verb: string }): Ask {
    // Programs use a few leases, unless they compute one for every call.
    if (this.#encoded.size === 64) this.#encoded.clear();
    const encoded = ask({ ...terms, ...this.#fields }, lease, this.#plain);
    this.#encoded.set(variant, encoded);
    return encoded;
  }
}

export const EXCLUSIVE = new Mode({});
export const SHARED = new Mode({ weight: 1 });
/** Every renewal of a downgraded hold repeats the downgrade, so one that an outage swallowed still happens. */
export const DOWNGRADED = new Mode({ weight: 1, downgrade: true });

export const RELEASE = ask({ verb: 'release' }, 0, true);
/** The release of a doubted request. */
export const BURY = ask({ verb: 'release', bury: true });
export const EVICT = ask({ verb: 'evict' });
export const survey = (most?: number): Ask => ask({ verb: 'survey', most });

export interface SurveyedHolder {
  readonly id: string;
  readonly exclusive: boolean;
  readonly timeLeft: number;
}

type Outcome = 'granted' | 'found' | 'queued' | 'waiting' | 'refused' | 'ok' | 'gone' | 'late' | 'error';

/** One line of the script's reply: "<outcome> <value> <detail>". verbs.lua says what each means. */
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

/** News about a request: "<kind> <id> <value> <detail>". */
export interface Message {
  readonly kind: 'granted' | 'expiring' | 'evicted';
  readonly id: string;
  /** `granted`: the expiry, by the server's clock. `expiring`: the milliseconds until a holder lapses. */
  readonly value: number;
  /** `granted`: the lock's key, as JSON. */
  readonly detail: string;
}

export function parseMessage(line: string): Message {
  const [kind, id = '', value = 0, ...detail] = line.split(' ');
  return { kind: kind as Message['kind'], id, value: Number(value), detail: detail.join(' ') };
}
