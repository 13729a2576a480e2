import { startProxy } from '../support/proxy.js';
import { inParallel, sleep, until } from '../support/waiting.js';
import { describeError } from './checks/describe.js';
import { clock, PAUSED, REFUSED } from './history.js';
import { allowOutage, isRefusal } from './holding.js';
import { lockTypes } from './lock-types.js';
import {
  DEFAULT_PREFIX,
  DEFAULT_WATCHDOG_TIMEOUT,
  DESERTED,
  defaultSeatOf,
  FRESH,
  NOTICE,
  SHARED,
} from './settings.js';
import { Waits } from './waits.js';
import { Witness } from './witness.js';

const GRANT_PERIOD = 50;
const NEWCOMER_PERIOD = 700;
const SHARERS = 6;
const [PLAIN, FAIR, RED] = ['plain', 'fair', 'independent red'].map((title) =>
  lockTypes.find((type) => type.title === title),
);

/**
 * Clients with default options, beside the seats. A lease of 30 s shows what the seats' short ones hide: a grant that a
 * failover forgot, a hold that a pause cost, or a release that never arrived. Only server faults reach them.
 */
export class DefaultClients {
  /** The records for the durability check. */
  kept = [];
  #veteran;
  #sharing;
  #count = 0;
  #stop = new AbortController();
  #waits = new Map();

  /** `connectAll(addressOf?)` makes a client for each independent server, or one for the whole deployment. */
  constructor({ connectAll, history, surprises }) {
    Object.assign(this, { connectAll, history, surprises });
    for (const resource of [SHARED, FRESH, DESERTED]) {
      this.#waits.set(resource, new Waits(history, defaultSeatOf(resource)));
    }
  }

  connect(addressOf) {
    return this.connectAll(addressOf)[0];
  }

  start() {
    this.#veteran = this.connect();
    this.#sharing = inParallel(SHARERS, () => this.#takeTurns(this.connectAll()));
  }

  async stop() {
    this.#stop.abort();
    await this.#sharing;
    await this.#veteran?.close();
  }

  /**
   * Takes unused names before and during `strike()`, with an old client and with new ones, and keeps them. Then a
   * rival tries each. `strike` resolves to the time by which grants must flow again.
   */
  async keepLocksThrough(fault, strike) {
    const clients = [this.#veteran];
    const giveUp = new AbortController();
    const takes = [];
    const take = (client) => takes.push(this.#keep(client, fault, giveUp.signal));
    take(this.#veteran);
    await Promise.race([takes[0], sleep(NOTICE)]);
    const timers = [
      setInterval(() => take(takes.length % 2 ? this.#veteran : clients.at(-1)), GRANT_PERIOD),
      setInterval(() => clients.push(this.connect()), NEWCOMER_PERIOD),
    ];
    const resumesAt = await strike().finally(() => timers.forEach(clearInterval));

    const patience = setTimeout(() => giveUp.abort(), Math.max(0, resumesAt - clock()) + 2 * NOTICE);
    const holds = (await Promise.all(takes)).filter(Boolean);
    clearTimeout(patience);
    const rival = this.connect();
    await Promise.all(holds.map((kept) => this.#audit(kept, rival).catch((error) => this.#report(error))));
    await Promise.all([...clients.slice(1), rival].map((client) => client.close()));
  }

  /** The next waiter's host vanishes, the lock is released, and the waiter behind must get it in time. */
  async desertQueue(server) {
    const proxy = await startProxy(server.port);
    const [deserter, heir] = [this.connect(() => ({ host: '127.0.0.1', port: proxy.port })), this.connect()];
    const name = `${DEFAULT_PREFIX}deserted`;
    const queued = (count) => until(async () => (await this.#veteran.inspect(name)).waiters.length === count);
    const hold = await this.#take(this.#veteran.getFairLock(name), FAIR, DESERTED);
    const giveUp = new AbortController();
    const deserting = deserter.detached(() => deserter.getFairLock(name).lock()).catch(() => {});
    await queued(1);
    const inheriting = this.#take(heir.getFairLock(name), FAIR, DESERTED, giveUp.signal);
    await queued(2);
    // By its first check-in Redis knows that the deserter listens, and will grant it the lock.
    await sleep(NOTICE);
    proxy.swallow();
    await hold.release();

    const pause = DEFAULT_WATCHDOG_TIMEOUT / 3;
    this.history.write(PAUSED, { seat: defaultSeatOf(DESERTED), from: 0, to: clock() + pause });
    const patience = setTimeout(() => giveUp.abort(), pause + 2 * NOTICE);
    await (await inheriting)?.release().catch(allowOutage);
    clearTimeout(patience);
    await proxy.stop();
    await Promise.all([deserter.close({ grace: 0 }), heir.close(), deserting]);
  }

  async #takeTurns(clients) {
    const members = clients.map((client) => client.getFairLock(`${DEFAULT_PREFIX}shared`));
    const [lock, type] = members.length > 1 ? [clients[0].getRedLock(members), RED] : [members[0], FAIR];
    const subject = { seat: defaultSeatOf(SHARED), type, resources: [SHARED] };
    while (!this.#stop.signal.aborted) {
      const hold = await this.#take(lock, type, SHARED, this.#stop.signal);
      const witness = new Witness(this.history, subject, clock());
      await sleep(GRANT_PERIOD / 2);
      if (hold) witness.see(hold);
      await hold?.release().catch(allowOutage);
    }
    await Promise.all(clients.map((client) => client.close()));
  }

  async #keep(client, fault, signal) {
    const record = { name: `${DEFAULT_PREFIX}${++this.#count}`, fault, from: clock() };
    const hold = await this.#take(client.getLock(record.name), PLAIN, FRESH, signal);
    if (!hold) return;
    record.to = clock();
    hold.signal.addEventListener('abort', () => {
      record.lostAt = clock();
    });
    return { record, hold };
  }

  async #audit({ record, hold }, rival) {
    const second = await rival
      .detached(() => rival.getLock(record.name).lock({ wait: 0 }))
      .catch((error) => {
        if (error.code !== 'LOCK_TIMEOUT') allowOutage(error);
      });
    this.kept.push({ ...record, auditedAt: clock(), isTaken: Boolean(second) && hold.isValid() });
    await Promise.all([hold, second].map((each) => each?.release().catch(allowOutage)));
  }

  /** Waits without limit. Resolves to undefined if `signal` or an error ends the wait. */
  async #take(lock, type, resource, signal) {
    const waits = this.#waits.get(resource);
    const wait = waits.open(type.index, resource);
    const from = clock();
    try {
      return await this.#veteran.detached(() => lock.lock({ signal }));
    } catch (error) {
      if (isRefusal(error)) this.history.write(REFUSED, { seat: defaultSeatOf(resource), from, to: clock() });
      else if (error !== signal?.reason) this.#report(error);
    } finally {
      waits.close(wait);
    }
  }

  #report(error) {
    this.surprises.push(`a default client: ${describeError(error)}`);
  }
}
