/** What the client asks of the script. */

/** A verb and its terms, as a run of batch.lua begins. */
export interface Ask {
  readonly shortcut: string;
  readonly lease: string;
  readonly terms: string;
  /** Its success counts only once the replicas have it. */
  readonly replicated: boolean;
  /** It may lead to messages for this client. */
  readonly listens: boolean;
  /** It is about a plain key, which needs no pub/sub at all. */
  readonly plain: boolean;
  /** Redis tells a repeat from a new one only for a short time, so it is not sent again after that. */
  readonly once: boolean;
  /** What is sent instead for a doubted request. */
  readonly ifDoubted: Ask | undefined;
}

interface Terms {
  readonly verb: string;
  readonly [term: string]: unknown;
}

function ask(terms: Terms, lease = 0, shortcut = false, ifDoubted?: Ask): Ask {
  const { verb, kind } = terms;
  const once = verb === 'count' || verb === 'signal';
  return {
    shortcut: shortcut ? verb : '',
    lease: String(lease),
    terms: JSON.stringify(terms),
    replicated: lease > 0 || once,
    listens: (verb === 'acquire' || verb === 'park') && kind !== 'spin',
    plain: kind === 'spin',
    once,
    ifDoubted,
  };
}

const RELEASE = ask({ verb: 'release' }, 0, true, ask({ verb: 'release', bury: true }));
const RELEASE_FOR_ALL = ask(
  { verb: 'release', forAll: true },
  0,
  true,
  ask({ verb: 'release', forAll: true, bury: true }),
);

export interface Traits {
  /** Without one, it is a lock. */
  readonly kind?: 'semaphore' | 'latch' | 'spin' | 'server';
  /** A semaphore's capacity. */
  readonly permits?: number;
  /** Without one, a request takes the whole lock. */
  readonly weight?: number;
  readonly fenced?: true;
  readonly owner?: string;
  readonly downgrade?: true;
  /** In Redisson mode: the type of Java lock that it is shared with. */
  readonly java?: 'plain' | 'fair' | 'pair';
}

/** Programs use a few modes and leases, unless they compute one for every call. */
const MOST_CACHED = 256;
const modes = new Map<string, Mode>();

/** What a request asks of a lock. One instance serves many requests, so that its terms are encoded once. */
export class Mode {
  readonly exclusive: boolean;
  /** It cannot queue, and is not told of anything. */
  readonly polled: boolean;
  /** Ends the hold. */
  readonly release: Ask;
  /** Takes back one request, which leaves a named owner what it has through others. */
  readonly withdraw: Ask;
  readonly #hasShortcut: boolean;
  readonly #encoded = new Map<string | number, Ask>();

  constructor(readonly traits: Traits) {
    const { kind, weight, fenced, owner, downgrade } = traits;
    this.exclusive = weight === undefined;
    this.polled = kind === 'spin';
    this.#hasShortcut = !(this.polled || fenced || downgrade);
    if (this.polled) {
      this.release = ask({ verb: 'release', ...traits });
      // A plain key cannot tell one of an owner's requests from another, so all are left to the lease.
      this.withdraw = owner ? this.survey() : this.release;
    } else {
      this.release = owner ? RELEASE_FOR_ALL : RELEASE;
      this.withdraw = RELEASE;
    }
  }

  /** This mode with further traits. */
  with(more: Traits): Mode {
    const traits = { ...this.traits, ...more };
    const signature = JSON.stringify(traits);
    if (modes.size === MOST_CACHED) modes.clear();
    if (!modes.has(signature)) modes.set(signature, new Mode(traits));
    return modes.get(signature) as Mode;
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

  survey(most?: number): Ask {
    return this.ask({ verb: 'survey', most });
  }

  /** Any of the rarer verbs. */
  ask(terms: Terms, lease = 0): Ask {
    return ask({ ...terms, ...this.traits }, lease);
  }

  #encode(variant: string | number, lease: number, terms: Terms): Ask {
    if (this.#encoded.size === MOST_CACHED) this.#encoded.clear();
    const encoded = ask({ ...terms, ...this.traits }, lease, this.#hasShortcut);
    this.#encoded.set(variant, encoded);
    return encoded;
  }
}

export const EXCLUSIVE = new Mode({});
export const SHARED = new Mode({ weight: 1 });
/** Every renewal of a downgraded hold repeats the downgrade, so one that an outage swallowed still happens. */
export const DOWNGRADED = new Mode({ weight: 1, downgrade: true });
export const SPINNING = new Mode({ kind: 'spin' });
export const AT_LATCH = new Mode({ kind: 'latch', weight: 1 });
export const OF_SERVER = new Mode({ kind: 'server' });
