// Seeded calls of every kind: new requests, the commands that follow them, and repeats of whatever came before.

export const CLIENTS = ['ann', 'bob', 'cy', 'dee'];
export const NAMES = ['plain', 'fenced', 'owned', 'semaphore', 'latch'];
// All times are multiples of 10 ms, so that calls often fall on the very end of a lease or of a silence.
export const PAUSES = [...Array(30).fill(0), 10, 10, 10, 50, 50, 100, 100, 500, 1000, 2000, 5000];
const LEASES = [10, 100, 1000, 3000, 30_000, 30_000, 60_000];
const CONDITIONS = ['full', 'empty'];
const LOCK = { kind: 'lock', fenced: false, fair: false, readWrite: false };

export class RandomCalls {
  #random;
  #spin;
  #serial = 0;
  #requests = [];
  #sent = [];

  constructor(random, spin) {
    this.#random = random;
    this.#spin = spin;
  }

  /** `states` has what `inspect` says of each name. */
  next(now, states) {
    const { between, chance, pick } = this.#random;
    const id = pick(CLIENTS);
    const commandTimeout = id === 'cy' ? 100 : 1000;
    // One client never says that it listens, so only its silence shows that it is dead.
    const caller = { id, info: { host: 'host', pid: 1 }, commandTimeout, listening: id !== 'dee' };
    const voidAfter = now + pick([0, 500, 1000]);
    if (chance(0.01)) return { caller, operations: [this.#acquire(id)], voidAfter: now - 10 };
    if (!this.#spin && chance(0.05)) return { caller, operations: this.#group(id), voidAfter };
    const operations = Array.from({ length: between(1, 4) }, () => this.#operation(id, states));
    this.#sent.push(...operations);
    return { caller, operations: operations.sort((a, b) => a.spec.name.localeCompare(b.spec.name)), voidAfter };
  }

  /** A call that adds several readers, or several waiters for a latch or a condition, and may then set them off. */
  crowd(now, states) {
    const { between, pick } = this.#random;
    const call = this.next(now, states);
    const { id } = call.caller;
    const name = pick(NAMES);
    const lock = { ...LOCK, name };
    const join = pick([
      () => this.#acquire(id, name),
      () => this.#request(id, { ...lock, weight: 1 }, { verb: 'acquire', ...this.#leases(), last: false }),
      () => this.#request(id, lock, { verb: 'park', condition: 'full', ...this.#leases() }),
    ]);
    const count = (change) => this.#fresh(id, { ...lock, kind: 'latch', weight: 1 }, { verb: 'count', ...change });
    const signal = () => this.#fresh(id, lock, { verb: 'signal', condition: 'full', all: true });
    const last = name === 'latch' ? [count({ clear: true }), count({ set: 1 })] : pick([[], [signal()]]);
    return { ...call, operations: [...Array.from({ length: between(3, 8) }, join), ...last] };
  }

  #operation(client, states) {
    const { chance, pick } = this.#random;
    const recent = (list, count) => list.slice(-count).filter(({ id }) => id.startsWith(client));
    const [own, sent] = [recent(this.#requests, 30), recent(this.#sent, 60)];
    if (sent.length > 0 && chance(0.1)) return pick(sent);
    if (own.length > 0 && chance(0.55)) return this.#followUp(pick(own));
    const name = pick(NAMES);
    const holder = pick(states[name].holders);
    if (holder && chance(0.1)) return this.#fromOutside(name, holder);
    if (chance(0.1)) return this.#inspect(client, name);
    if (this.#spin || chance(0.55)) return this.#acquire(client, name);
    if (name === 'latch' || chance(0.03)) return this.#count(client, name);
    if (name === 'semaphore') return this.#acquire(client, name);
    const condition = pick(CONDITIONS);
    return chance(0.6)
      ? this.#request(client, this.#spec(name), { verb: 'park', condition, ...this.#leases() })
      : this.#fresh(client, { ...LOCK, name }, { verb: 'signal', condition, all: chance(0.3) });
  }

  /** Each name has its own use, and is now and then taken for something else. */
  #spec(name, misuse = 0.04) {
    const { between, chance, pick } = this.#random;
    const use = chance(misuse) ? pick(NAMES) : name;
    const owner = use === 'owned' && chance(0.9) ? pick(['job 1', 'job 2']) : undefined;
    if (this.#spin) return { ...LOCK, name, owner };
    if (use === 'latch') return { ...LOCK, name, kind: 'latch', weight: 1 };
    if (use === 'semaphore') {
      const permits = chance(0.9) ? 3 : 5;
      return { ...LOCK, name, kind: 'semaphore', permits, weight: between(1, permits) };
    }
    if (chance(0.35)) return { ...LOCK, name, owner, weight: 1 };
    return { ...LOCK, name, owner, fenced: use !== 'plain' && chance(0.5) };
  }

  #leases() {
    return { lease: this.#random.pick(LEASES), pushedLease: 3000 };
  }

  #fresh(client, spec, command) {
    return { spec, id: `${client}:${++this.#serial}`, doubted: false, command };
  }

  #request(client, spec, command) {
    this.#requests.push(this.#fresh(client, spec, command));
    return this.#requests.at(-1);
  }

  #acquire(client, name = this.#random.pick(NAMES), group = undefined) {
    const last = this.#spin || group !== undefined || this.#random.chance(0.2);
    return this.#request(client, this.#spec(name), { verb: 'acquire', ...this.#leases(), last, group });
  }

  #group(client) {
    const [group, deal] = [{}, this.#random.deck(NAMES)];
    return Array.from({ length: this.#random.between(2, 3) }, () => this.#acquire(client, deal(), group));
  }

  #count(client, name) {
    const change = this.#random.pick([{ set: 1 }, { set: 3 }, { clear: true }, {}, {}, {}]);
    return this.#fresh(client, { ...LOCK, name, kind: 'latch', weight: 1 }, { verb: 'count', ...change });
  }

  #inspect(client, name) {
    const { chance, pick } = this.#random;
    const spec = this.#spec(name, 0.2);
    const ofOwner = spec.owner !== undefined && chance(0.7);
    const command = { verb: 'inspect', full: !ofOwner && chance(0.3), most: pick([0, 1, undefined]), ofOwner };
    return this.#fresh(client, spec, command);
  }

  #followUp({ spec, id, command: first }) {
    const { chance, pick } = this.#random;
    const send = (command, doubted = false) => ({ spec, id, doubted, command });
    if (first.verb === 'park' && chance(0.3)) return send({ verb: 'wake', condition: first.condition });
    if (chance(0.1)) return send({ ...first, group: undefined });
    if (chance(0.2)) {
      const { lease, pushedLease } = first;
      return send({ verb: 'acquire', lease, pushedLease, last: this.#spin || chance(0.2) });
    }
    if (chance(0.3)) {
      const downgrade = !this.#spin && spec.kind === 'lock' && spec.owner === undefined && chance(0.3);
      const fenced = spec.fenced || (!this.#spin && spec.name === 'fenced' && chance(0.3));
      return send({ verb: 'renew', lease: pick(LEASES), fenced, downgrade, announce: false });
    }
    return send({ verb: 'release', forAll: spec.owner !== undefined && (this.#spin || chance(0.3)) }, chance(0.15));
  }

  /** A command about a hold from a client that did not take it. */
  #fromOutside(name, { id, owner }) {
    const renew = { verb: 'renew', lease: this.#random.pick(LEASES), fenced: false, downgrade: false, announce: true };
    const command = owner !== undefined && this.#random.chance(0.6) ? renew : { verb: 'evict' };
    return { spec: { ...LOCK, name, owner: id === '' ? 'job 1' : owner }, id, doubted: false, command };
  }
}
