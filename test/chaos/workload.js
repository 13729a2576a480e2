// What one client does: tasks that take locks in every way that the API offers, and record what they see.
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../support/waiting.js';
import { useCondition } from './conditions.js';
import { clock, ORDERED, REFUSED } from './history.js';
import { allowOutage, chooseDuration, downgrade, isOutage, isRefusal, reenter, work } from './holding.js';
import { CAPACITY } from './lock-types.js';
import { shareWithPeer } from './owners.js';
import { randomStream } from './random.js';
import {
  LEASE,
  LONGEST_LEASE,
  NAMES_PER_TABLE,
  RELAYS,
  SIDE_RESOURCES,
  seatsAt,
  TABLES,
  TASKS_PER_TABLE,
} from './settings.js';
import { Witness } from './witness.js';

/** The longest rest of a task between its turns at a table, so that several trials fit on two cores. */
const REST = 600;

export class Workload {
  #ownerCount = 0;
  #stopped = false;
  #tasks = [];

  /** `surprise(error)` hears of every outcome that the API does not allow. */
  constructor({ clients, peer, types, history, waits, seat, surprise }) {
    Object.assign(this, { client: clients[0], clients, peer, types, history, waits, seat, surprise });
  }

  start(seed, relays) {
    for (const [table, seats] of TABLES.entries()) {
      if (!seats.includes(this.seat)) continue;
      for (let task = 0; task < TASKS_PER_TABLE; task++) {
        this.#tasks.push(this.client.detached(() => this.#playAtTable(table, randomStream(seed, table, task))));
      }
    }
    for (const resource of SIDE_RESOURCES) {
      this.#tasks.push(this.client.detached(() => this.#playAtSide(resource, randomStream(seed, 'side', resource))));
    }
    for (const resource of RELAYS.slice(0, relays).filter((relay) => seatsAt(relay).includes(this.seat))) {
      this.#tasks.push(this.client.detached(() => this.#relay(resource, randomStream(seed, 'relay', resource))));
    }
  }

  async stop() {
    this.#stopped = true;
    await Promise.all(this.#tasks);
  }

  async #playAtTable(table, random) {
    const types = this.types.filter(({ resource }) => resource === undefined);
    while (!this.#stopped) {
      const type = random.pick(types);
      const first = type.fenced ? 0 : random.between(0, NAMES_PER_TABLE - 1);
      const resources = Array.from(
        { length: type.members },
        (_, member) => table * NAMES_PER_TABLE + ((first + member) % NAMES_PER_TABLE),
      );
      await this.#sendCrowd(type, resources, random);
      // The first table is busier, so that its queues have an order to check.
      await sleep(random.between(0, table === 0 ? REST / 8 : REST));
    }
  }

  async #relay(resource, random) {
    const isSimple = (type) => type.members === 1 && type.weight === CAPACITY && !type.owned;
    const types = this.types.filter((type) => type.resource === undefined && isSimple(type));
    const subjects = types.map((type) => this.#open(type, [resource]));
    while (!this.#stopped && !this.waits.isCalm) {
      const subject = random.pick(subjects);
      await this.client.detached(() => this.#round(subject, random, random.chance(0.01)).catch(this.surprise));
    }
  }

  async #playAtSide(resource, random) {
    const types = this.types.filter((type) => type.resource === resource);
    while (!this.#stopped && types.length > 0) {
      await this.#sendCrowd(random.pick(types), [resource], random);
      // A lock that polls is promised no turn, so it needs gaps.
      await sleep(random.between(1, REST / 3));
    }
  }

  #open(type, resources) {
    const owner = type.owned ? `${process.pid}-${++this.#ownerCount}` : undefined;
    const peerLock = owner && type.open(this.peer, resources, owner).lock;
    return { seat: this.seat, type, resources, peerLock, ...type.open(this.client, resources, owner, this.clients) };
  }

  #sendCrowd(type, resources, random) {
    const open = () => this.#open(type, resources);
    // Flows with the same named owner would not be rivals.
    const shared = type.owned ? undefined : open();
    const crowd = random.chance(0.15) ? random.between(1, type.crowd) : 1;
    return inParallel(crowd, (member) =>
      this.client.detached(() => this.#round(shared ?? open(), random.fork(), member === 0).catch(this.surprise)),
    );
  }

  async #round(subject, random, leads) {
    // A crowd mostly asks alike, as the requests of one service do, so that the lock passes within the client.
    const terms = leads || random.chance(0.1) ? chooseTerms(random) : {};
    const hold = await this.#acquire(subject, terms, random.chance(0.3));
    if (!hold) return sleep(random.between(1, 10));
    const witness = new Witness(this.history, subject, clock());
    try {
      witness.see(hold);
      if (subject.type.reentrant && random.chance(leads ? 0.15 : 0.02)) await reenter(subject, hold, witness, random);
      if (leads && random.chance(0.05)) await hold.extend(random.between(1, LEASE)).catch(allowOutage);
      // Most of a crowd leave at once, or its queue would take longer to clear than a fault lasts.
      if (leads || random.chance(0.1)) await work(hold, witness, chooseDuration(terms, random));
      if (subject.reader && random.chance(0.3)) await downgrade(subject, hold, witness, random);
      if (subject.peerLock) await shareWithPeer(subject, hold, witness, random);
      if (subject.condition) await useCondition(subject, hold, { history: this.history, terms, random });
    } finally {
      await hold.release().catch(allowOutage);
    }
  }

  async #acquire({ seat, type, resources, lock }, terms, withBarrier) {
    // A short lease can be spent on arrival time after time. Such a wait on a free lock is no stall.
    const wait = this.waits.open(type.index, terms.lease < LEASE ? undefined : resources[0]);
    const from = clock();
    const request = { seat, type: type.index, resource: resources[0], weight: type.weight, from, mark: Infinity };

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
      if (isRefusal(error)) {
        this.history.write(REFUSED, { ...request, to: clock() });
      } else if (!isAskedFor(error, terms)) {
        served = false;
        this.surprise(error);
      }
    }
    this.waits.close(wait, served);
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
  if (wait !== undefined) return error.code === 'LOCK_TIMEOUT' || isOutage(error);
  // An unbounded wait rides out outages, unless its lease is shorter than the round trip.
  return error.code === 'LOCK_LOST' && lease !== undefined;
}
