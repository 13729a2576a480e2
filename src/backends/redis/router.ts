import type { RedisOptions } from 'ioredis';
import { systemClock, type Timer } from '../../core/clock.js';
import { ignore } from '../../support/promises.js';
import { Batcher, type BatcherSettings } from './batcher.js';
import type { RedisDelivery } from './delivery.js';
import { isPermanent, Refusal } from './failures.js';
import type { Seed } from './seed.js';
import { SLOTS, slotOf } from './slot.js';
import { Socket } from './socket.js';

/** The pause between two looks at the slot map while something is wrong. */
const LOOK_PERIOD = 200;

type Node = readonly [host: string | null, port: number];
type SlotRange = readonly [first: number, last: number, primary: Node, ...replicas: Node[]];

/**
 * Finds each key's server. It begins with one batcher to the first seed, which is all that a single server or
 * Sentinel needs, and switches to a batcher per primary if that turns out to be a Cluster node.
 *
 * ioredis's own Cluster cannot serve: it resends on its own, and parts a script from its WAIT on a redirect.
 */
export class Router {
  readonly #seeds: readonly RedisOptions[];
  readonly #settings: BatcherSettings;
  readonly #batchers = new Map<string, Batcher>();
  #seedBatcher: Batcher | undefined;
  /** The address of each slot's primary; empty unless this is a Cluster. */
  #owners: string[] = [];
  /** Every node of the latest map, replicas included. */
  #known: string[] = [];
  #looks = 0;
  #lookTimer: Timer | undefined;
  readonly #probes = new Set<Socket>();
  #closed = false;

  constructor(seeds: readonly RedisOptions[], settings: BatcherSettings) {
    const options = seeds[0] as RedisOptions;
    this.#seeds = seeds;
    this.#settings = { ...settings, dropped: () => this.lookAgain() };
    const readSlots = (slots: unknown): void => {
      if (slots) this.#adopt(slots, options);
      // Two clients that listed them in another order would exclude nobody.
      else if (seeds.length > 1) throw new Refusal('several servers were given, but the first is not a Cluster node');
    };
    this.#seedBatcher = new Batcher(
      { options, readSlots: options.sentinels && seeds.length === 1 ? undefined : readSlots },
      this.#settings,
    );
  }

  get batchers(): Batcher[] {
    return this.#seedBatcher ? [this.#seedBatcher] : [...this.#batchers.values()];
  }

  send(delivery: RedisDelivery): void {
    const batcher = this.#seedBatcher ?? this.batcherFor(delivery);
    batcher.send(delivery);
    if (!batcher.connection.session) this.lookSoon();
  }

  batcherFor(delivery: Pick<RedisDelivery, 'slot' | 'detour'>): Batcher {
    return this.#seedBatcher ?? this.#batcherTo(this.#addressFor(delivery) as string);
  }

  /** Each primary that can have keys of this form, with one such key. */
  shards(keyOf: (number: number) => string): Map<Batcher, string> {
    if (this.#seedBatcher) return new Map([[this.#seedBatcher, keyOf(0)]]);
    const shards = new Map<Batcher, string>();
    const count = new Set(this.#owners.filter(Boolean)).size;
    for (let number = 0; number < 16 * SLOTS && shards.size < count; number++) {
      const address = this.#owners[slotOf(keyOf(number))];
      if (address) shards.set(this.#batcherTo(address), keyOf(number));
    }
    return shards;
  }

  /** Follows a MOVED or ASK reply. Returns whether `error` was one. */
  redirect(delivery: RedisDelivery, error: Error): boolean {
    const [, kind, slot, host = '', port] = /^(MOVED|ASK) (\d+) (.*):(\d+)$/.exec(error.message) ?? [];
    const from = this.#addressFor(delivery);
    delivery.detour = undefined;
    if (!kind || !from) return false;
    const address = this.#addressOf([host, Number(port)], splitAddress(from));
    if (kind === 'ASK') delivery.detour = address;
    else this.#owners[Number(slot)] = address;
    return true;
  }

  /** Reads the slot map again, and goes on doing so while a primary cannot be reached. */
  lookAgain(): void {
    if (this.lookSoon()) this.#probe();
  }

  /** Reads the slot map if a primary is still not connected in a moment. Returns false if that is in hand. */
  lookSoon(): boolean {
    if (this.#lookTimer || this.#closed || (this.#seedBatcher && this.#seeds.length === 1)) return false;
    this.#lookTimer = systemClock.setTimer(() => {
      this.#lookTimer = undefined;
      const isAwaited = ({ connection: { session, failure, isIdle } }: Batcher): boolean =>
        !session && !isIdle && !(failure && isPermanent(failure));
      if (this.batchers.some(isAwaited)) this.lookAgain();
    }, LOOK_PERIOD);
    return true;
  }

  subscribeAll(): void {
    for (const batcher of this.batchers) batcher.connection.subscribe().catch(ignore);
  }

  close(): void {
    this.#closed = true;
    this.#lookTimer?.cancel();
    for (const probe of this.#probes) probe.stop();
    for (const batcher of this.batchers) batcher.close();
  }

  /** Undefined unless this is a Cluster. Any node will say where a slot has gone that the map does not cover. */
  #addressFor({ detour, slot }: Pick<RedisDelivery, 'slot' | 'detour'>): string | undefined {
    return detour ?? this.#owners[slot] ?? this.#known[0];
  }

  /** Asks each node in turn on a connection of its own, because the ones in use may be cut off or out of date. */
  #probe(): void {
    const candidates = [...this.#known.map((address) => this.#optionsFor(address)), ...this.#seeds];
    const options = candidates[++this.#looks % candidates.length] as RedisOptions;
    const end = (): void => {
      this.#probes.delete(probe);
      probe.stop();
    };
    const probe: Socket = new Socket(options, this.#settings.commandTimeout, {
      prepare: async () => {
        this.#adopt(await probe.ask('cluster', 'slots'), options);
        end();
      },
      closed: end,
    });
    this.#probes.add(probe);
    probe.start();
  }

  #adopt(reply: unknown, source: RedisOptions): void {
    const ranges = reply as SlotRange[];
    if (this.#closed) return;
    if (ranges.length === 0) throw new Error('The Cluster has no slots yet');
    this.#owners = new Array(SLOTS);
    for (const [first, last, primary] of ranges) this.#owners.fill(this.#addressOf(primary, source), first, last + 1);
    const addresses = (nodes: readonly Node[]): Set<string> =>
      new Set(nodes.map((node) => this.#addressOf(node, source)));
    this.#known = [...addresses(ranges.flatMap(([, , ...nodes]) => nodes))];
    const primaries = addresses(ranges.map(([, , primary]) => primary));

    const seedBatcher = this.#seedBatcher;
    this.#seedBatcher = undefined;
    seedBatcher?.retire();
    for (const [address, batcher] of this.#batchers) {
      // A node without slots may be receiving its first.
      if (primaries.has(address) || (batcher.connection.session && !batcher.idle && !this.#known.includes(address)))
        continue;
      this.#batchers.delete(address);
      batcher.retire();
    }
    // Also where no lock is yet, so that the first lock there need not wait for a connection.
    for (const address of primaries)
      if (!this.#batchers.has(address)) this.#batcherTo(address).connection.socket.start();
  }

  #batcherTo(address: string): Batcher {
    let batcher = this.#batchers.get(address);
    if (!batcher) {
      let subscriptions = 0;
      const tagFor = (channel: string): string | undefined => {
        // The last subscription may have ended because its slot moved.
        if (subscriptions++ > 0) this.lookAgain();
        return this.#tagFor(channel, address);
      };
      batcher = new Batcher({ options: this.#optionsFor(address), tagFor }, this.#settings);
      this.#batchers.set(address, batcher);
    }
    return batcher;
  }

  #tagFor(channel: string, address: string): string | undefined {
    for (let number = 0; number < 4 * SLOTS; number++) {
      if (this.#owners[slotOf(`${channel}{${number}}`)] === address) return `{${number}}`;
    }
    return undefined;
  }

  /** A node that gives no host is on the same one as `source`. */
  #addressOf([host, port]: Node, source: RedisOptions): string {
    const address = `${host && host !== '?' ? host : (source.host ?? 'localhost')}:${port}`;
    const { natMap } = this.#seeds[0] as RedisOptions;
    const mapped = typeof natMap === 'function' ? natMap(address) : natMap?.[address];
    return mapped ? `${mapped.host}:${mapped.port}` : address;
  }

  #optionsFor(address: string): Seed {
    const announcedBy = this.#seeds.map(({ host = 'localhost' }) => host);
    return { ...this.#seeds[0], path: undefined, ...splitAddress(address), announcedBy };
  }
}

function splitAddress(address: string): { host: string; port: number } {
  const colon = address.lastIndexOf(':');
  return { host: address.slice(0, colon), port: Number(address.slice(colon + 1)) };
}
