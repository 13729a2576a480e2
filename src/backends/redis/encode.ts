import type { Command, LockSpec } from '../../core/backend.js';

/** A verb and its terms, as a run of batch.lua begins. */
export interface EncodedCommand {
  readonly verb: string;
  /** The verb again, if the script may try its shortcut for an uncontended lock. */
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
  readonly ifDoubted: EncodedCommand | undefined;
}

export interface Terms {
  readonly verb: string;
  readonly [term: string]: unknown;
}

/** Programs use a few leases, unless they compute one for every call. */
const MOST_CACHED = 256;

export function encodeTerms(terms: Terms, lease = 0, shortcut = false, ifDoubted?: EncodedCommand): EncodedCommand {
  const { verb, kind } = terms;
  const once = verb === 'count' || verb === 'signal';
  return {
    verb,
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

const [RELEASE, RELEASE_FOR_ALL] = [undefined, true].map((forAll) =>
  encodeTerms({ verb: 'release', forAll }, 0, true, encodeTerms({ verb: 'release', forAll, bury: true })),
) as [EncodedCommand, EncodedCommand];

/** Turns commands about a lock into the script's terms. Equal commands get one object, and so share a run. */
export class Encoder {
  readonly #cache = new Map<string | number, EncodedCommand>();

  /** `moreTerms` may depend only on a spec's `fair` and `readWrite`. */
  constructor(private readonly moreTerms: (spec: LockSpec) => object = () => ({})) {}

  encode(spec: LockSpec, command: Command): EncodedCommand {
    if (command.verb === 'release') return command.forAll ? RELEASE_FOR_ALL : RELEASE;
    if (command.verb !== 'acquire' && command.verb !== 'renew') return this.encodeAnew(spec, command);
    const { kind, weight, permits, owner } = spec;
    // A client's pushed lease follows from the lease, so that need not be told apart.
    const verbBits =
      command.verb === 'acquire'
        ? +command.last + 2 * +spec.fenced
        : 4 + +command.downgrade + 2 * +command.fenced + 4 * +command.announce;
    const bits = command.lease * 128 + verbBits * 8 + +spec.fair + 2 * +spec.readWrite + (weight ? 4 : 0);
    const signature = kind === 'lock' && owner === undefined ? bits : `${bits} ${kind} ${weight} ${permits} ${owner}`;
    let encoded = this.#cache.get(signature);
    if (!encoded) {
      if (this.#cache.size === MOST_CACHED) this.#cache.clear();
      encoded = this.encodeAnew(spec, command);
      this.#cache.set(signature, encoded);
    }
    return encoded;
  }

  encodeAnew(spec: LockSpec, command: Command): EncodedCommand {
    const { weight, permits, owner } = spec;
    const kind = spec.kind === 'lock' ? undefined : spec.kind;
    const terms: Terms = { kind, permits, weight, owner, ...termsOf(spec, command), ...this.moreTerms(spec) };
    const isCommon = command.verb === 'acquire' || command.verb === 'renew';
    const shortcut = isCommon && !(terms.fenced || terms.downgrade || terms.announce || terms.kind === 'spin');
    return encodeTerms(terms, 'lease' in command ? command.lease : 0, shortcut);
  }
}

/** What is false is left out. */
function termsOf(spec: LockSpec, command: Command): Terms {
  const { verb } = command;
  const fenced = spec.fenced || undefined;
  switch (command.verb) {
    case 'acquire': {
      const { last, lease, pushedLease } = command;
      return { verb, fenced, ...(last ? { last } : pushedLease < lease && { pushedLease }) };
    }
    case 'park':
      return { verb, fenced, condition: command.condition, pushedLease: command.pushedLease };
    case 'renew':
      return {
        verb,
        fenced: command.fenced || undefined,
        downgrade: command.downgrade || undefined,
        announce: command.announce || undefined,
      };
    case 'inspect':
      return { verb, brief: !command.full || undefined, most: command.most, ofOwner: command.ofOwner };
    default:
      return { ...command };
  }
}
