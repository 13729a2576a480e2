import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Backend } from '../../core/backend.js';
import type { Clock } from '../../core/clock.js';
import { MemoryBackend, MemoryServer } from './backend.js';
import { MemoryClock } from './clock.js';
import { LockTable } from './lock-table.js';
import { SpinTable } from './spin-table.js';
import type { Table } from './table.js';

interface Settings {
  readonly prefix: string;
  readonly label: string | undefined;
  readonly commandTimeout: number;
}

/** Stands for one Redis server. Memory clients that are given the same store share their locks. */
export class MemoryStore {
  /** @internal */
  readonly clock: Clock;
  /** @internal One for the locks under each prefix, and one for spin locks, which take no prefix. */
  readonly servers = new Map<string, MemoryServer>();
  readonly #id = randomUUID();
  #clients = 0;

  constructor();
  /** @internal */
  constructor(clock: Clock);
  constructor(clock: Clock = new MemoryClock()) {
    this.clock = clock;
  }

  /** @internal The backends of a new client. */
  connect({ prefix, label, commandTimeout }: Settings): { locks: Backend; spin: Backend } {
    const info = { host: hostname(), pid: process.pid, label };
    const caller = { id: `client${++this.#clients}`, info, commandTimeout, listening: true };
    return {
      locks: new MemoryBackend(this.#server(`locks ${prefix}`, LockTable), caller),
      spin: new MemoryBackend(this.#server('spin', SpinTable), caller),
    };
  }

  #server(name: string, kind: new () => Table): MemoryServer {
    const server = this.servers.get(name) ?? new MemoryServer(new kind(), this.clock, `memory ${this.#id} ${name}`);
    this.servers.set(name, server);
    return server;
  }
}
