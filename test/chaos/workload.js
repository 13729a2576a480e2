// What one client does: tasks that take locks in every way that the API offers, and record what they see.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../support/waiting.js';
import { clock, ORDERED, SERVED, UNCONFIRMED, WAITING } from './history.js';
import { lockTypes } from './lock-types.js';
import { randomStream } from './random.js';
import { LEASE, LONGEST_LEASE, NAMES_PER_TABLE, TABLES, TASKS_PER_TABLE } from './settings.js';
import { Witness } from './witness.js';

const PROBE_PERIOD = 10;
const OUTAGE_CODES = ['CONNECTION', 'REPLICATION', 'LOCK_LOST'];

export class Workload {
  grants = 0;
  #waits = new Set();
  #waitCount = 0;
  #calm = false;
  #stopped = false;
  #tasks = [];

  /** `surprise(error)` hears of every outcome that the API does not allow. */
  constructor({ client, history, seat, surprise }) {
    Object.assign(this, { client, history, seat, surprise });
  }

  start(seed) {
    for (const [table, seats] of TABLES.entries()) {
      if (!seats.includes(this.seat)) continue;
      for (let task = 0; task < TASKS_PER_TABLE; task++) {
        this.#tasks.push(this.client.detached(() => this.#play(table, randomStream(seed, table, task))));
      }
    }
  }

  /** Resolves once the waits that are open now have ended. The load goes on, so starvation would show. */
  async outlastWaits() {
    this.#calm = true;
    const open = [...this.#waits];
    for (const mark of open) this.history.write(WAITING, { seat: this.seat, from: clock(), mark });
    while (open.some((mark) => this.#waits.has(mark))) await sleep(PROBE_PERIOD);
  }

  async stop() {
    this.#stopped = true;
    await Promise.all(this.#tasks);
  }

  async #play(table, random) {
    while (!this.#stopped) {
      const type = random.pick(lockTypes);
      const first = random.between(0, NAMES_PER_TABLE - 1);
      const resources = Array.from(
        { length: type.members },
        (_, member) => table * NAMES_PER_TABLE + ((first + member) % NAMES_PER_TABLE),
      );
      const subject = { seat: this.seat, type, resources, ...type.open(this.client, resources) };
      const crowd = random.chance(0.5) ? random.between(1, type.crowd) : 1;
      await inParallel(crowd, (member) =>
        this.client.detached(() => this.#round(subject, random.fork(), member === 0).catch(this.surprise)),
      );
    }
  }

  async #round(subject, random, leads) {
    // A crowd mostly asks alike, as the requests of one service do, so that the lock passes within the client.
    const terms = leads || random.chance(0.1) ? chooseTerms(random) : {};
    const hold = await this.#acquire(subject, terms, random.chance(0.3));
    if (!hold) return sleep(1);
    const witness = new Witness(this.history, subject, clock());
    try {
      if (witness.see(hold)) this.grants++;
      if (random.chance(leads ? 0.15 : 0.02)) await reenter(subject, hold, witness, random);
      if (leads && random.chance(0.05)) await hold.extend(random.between(1, LEASE)).catch(allowOutage);
      // Most of a crowd leave at once, or its queue would take longer to clear than a fault lasts.
      if (leads || random.chance(0.1)) await work(hold, witness, chooseDuration(terms, random));
      if (subject.reader && random.chance(0.3)) await downgrade(subject, hold, witness, random);
    } finally {
      await hold.release().catch(allowOutage);
    }
  }

  async #acquire({ seat, type, resources, lock }, terms, withBarrier) {
    const wait = ++this.#waitCount;
    const from = clock();
    const request = { seat, type: type.index, resource: resources[0], weight: type.weight, from, mark: Infinity };
    this.#waits.add(wait);
    if (this.#calm) this.history.write(WAITING, { seat, from, mark: wait });

    let hold;
    let served = true;
    try {
      const pending = lock.lock(terms);
      // A short lease may be spent on arrival, and then its request rightly queues again.
      if (type.ordered && withBarrier && !terms.lease) markQueued(lock, request);
      hold = await pending;
      request.to = clock();
      if (type.ordered) this.history.write(ORDERED, request);
    } catch (error) {
      if (error.code === 'REPLICATION' && terms.wait === undefined) {
        this.history.write(UNCONFIRMED, { ...request, to: clock() });
      } else if (!isAskedFor(error, terms)) {
        served = false;
        this.surprise(error);
      }
    }
    this.#waits.delete(wait);
    if (this.#calm && served) this.history.write(SERVED, { seat, type: type.index, to: clock(), mark: wait });
    return hold;
  }
}

function chooseTerms(random) {
  const terms = {};
  if (random.chance(0.25))
    terms.lease = random.chance(0.5) ? random.between(20, 100) : random.between(100, LONGEST_LEASE);
  if (random.chance(0.4)) terms.wait = random.pick([0, 2, 20, 100, LEASE]);
  if (random.chance(0.08)) terms.signal = AbortSignal.timeout(random.between(0, 30));
  return terms;
}

function chooseDuration({ lease }, random) {
  // Some outstay a short lease, and a few need renewing.
  if (lease <= 100 && random.chance(0.01)) return lease + PROBE_PERIOD;
  if (random.chance(0.001)) return 1.2 * LEASE;
  return random.chance(0.05) ? random.between(1, 5) : 0;
}

/** A client's calls reach Redis in order, so the answer to a later one shows that the request is there. */
function markQueued(lock, request) {
  lock.isLocked().then(
    () => {
      request.mark = clock();
    },
    () => {},
  );
}

function isAskedFor(error, { wait, lease, signal }) {
  if (signal?.aborted && error === signal.reason) return true;
  if (wait !== undefined) return error.code === 'LOCK_TIMEOUT' || OUTAGE_CODES.includes(error.code);
  // An unbounded wait rides out outages, unless its lease is shorter than the round trip.
  return error.code === 'LOCK_LOST' && lease !== undefined;
}

function allowOutage(error) {
  if (!OUTAGE_CODES.includes(error.code)) throw error;
}

async function work(hold, witness, duration) {
  const end = clock() + duration;
  do await (duration ? sleep(Math.min(duration, PROBE_PERIOD)) : nextTurn());
  while (witness.see(hold) && clock() < end);
}

/** Takes `lock` inside `outer`. Once that has lapsed the call is a rival's, and its hold is not the same grant. */
async function takeInside(outer, lock, lease) {
  const inner = await outer
    .run(() => lock.lock({ wait: 0, lease }))
    .catch((error) => {
      if (error.code !== 'LOCK_TIMEOUT' || outer.isValid()) allowOutage(error);
    });
  if (outer.isValid()) return inner;
  await inner?.release().catch(allowOutage);
}

async function reenter({ lock }, outer, witness, random) {
  const inner = await takeInside(outer, lock, random.chance(0.3) ? random.between(20, LEASE) : undefined);
  if (!inner) return;
  await work(inner, witness, 0);
  await inner.release().catch(allowOutage);
}

async function downgrade({ reader }, writing, witness, random) {
  const reading = await takeInside(writing, reader);
  if (!reading) return;
  // The slices have no gap, so a writer that slipped in between the two sides would be seen.
  witness.weight = 1;
  await writing.release().catch(allowOutage);
  await work(reading, witness, chooseDuration({}, random));
  await reading.release().catch(allowOutage);
}
