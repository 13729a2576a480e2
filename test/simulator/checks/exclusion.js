/**
 * A claim is `{ name, share }`. A share is the part of the capacity that it takes: 1 for an exclusive hold, and
 * next to nothing for a reader.
 */
export const READER = 1e-6;

const fits = (share) => share < 1 + READER / 2;

export function conflict(first, second) {
  return first.claims.some((a) => second.claims.some((b) => a.name === b.name && !fits(a.share + b.share)));
}

/** Valid holds never take more than there is, and the tokens of valid holds rise. */
export class Exclusion {
  /** When a hold last became valid or ceased to be. */
  changedAt = 0;
  #world;
  #open = new Set();
  #lastTokens = new Map();

  constructor(world) {
    this.#world = world;
  }

  /** Holds of one `party`, such as a flow that re-enters, do not exclude each other. Returns how to stop watching. */
  watch(request, hold) {
    const entry = { request, hold, valid: false };
    this.#open.add(entry);
    this.check();
    return () => {
      this.#open.delete(entry);
      this.changedAt = this.#world.clock.now();
    };
  }

  /** Runs after every step of the clock. */
  check() {
    for (const entry of this.#open) {
      if (entry.valid === entry.hold.isValid()) continue;
      entry.valid = !entry.valid;
      this.changedAt = this.#world.clock.now();
      if (entry.valid && !entry.request.forced) this.#admit(entry);
    }
  }

  #admit({ request, hold }) {
    const world = this.#world;
    const others = [...this.#open].filter((other) => other.request.party !== request.party && !other.request.forced);
    const rivals = others.filter((other) => other.hold.isValid()).map((other) => other.request);
    for (const { name, share } of request.claims) {
      const theirs = rivals.flatMap(({ claims }) => claims).filter((claim) => claim.name === name);
      if (fits(theirs.reduce((sum, claim) => sum + claim.share, share))) continue;
      world.fail('exclusion', `${request.title} holds ${name} beside ${rivals.map(({ title }) => title).join(', ')}`);
    }
    world.count('check: exclusion');
    if (request.fenced) this.#checkToken(request, hold.token);
  }

  #checkToken({ title, party, claims: [{ name }] }, token) {
    const last = this.#lastTokens.get(name) ?? { token: 0 };
    const rises = token > last.token || (token === last.token && party === last.party);
    if (!rises) this.#world.fail('fencing', `${title} has the token ${token}, after ${last.token}`);
    this.#lastTokens.set(name, { token, party });
    this.#world.count('check: fencing');
  }
}
