import { MemoryStore } from './backends/memory/store.js';
import { Client, Environment } from './client.js';
import type { ClientOptions } from './options.js';
import { flatten, refuseSurplus } from './support/checks.js';

export { MemoryStore };

/** Options of `createMemoryClient`. `replicas` and `redisson` are accepted, and have no effect. */
export interface MemoryClientOptions extends ClientOptions {
  /** Where its locks are kept. Default: a new store, which no other client sees. */
  store?: MemoryStore;
}

/**
 * Creates a client for unit tests. It has every lock type and keeps them in memory, by the same rules as Redis.
 * It follows fake timers, and keeps the process running only while a caller waits.
 */
export function createMemoryClient(options?: MemoryClientOptions): Client;
export function createMemoryClient(options?: MemoryClientOptions, ...surplus: unknown[]): Client {
  refuseSurplus('createMemoryClient', surplus);
  const { store = new MemoryStore(), ...clientOptions } =
    options && typeof options === 'object' ? flatten(options) : {};
  if (!(store instanceof MemoryStore)) throw new TypeError('store must be a MemoryStore from redis-baton/testing.');
  const environment = new Environment(store.clock, (settings) => store.connect(settings));
  // The client checks the rest, and refuses what is not an object.
  return new Client(environment, typeof options === 'object' ? clientOptions : options);
}
