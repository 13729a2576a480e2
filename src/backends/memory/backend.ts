import type { Backend, BackendListener, Command, Delivery, Message, Sender } from '../../core/backend.js';
import type { Clock } from '../../core/clock.js';
import { ConnectionError } from '../../errors.js';
import { type Answer, type Caller, clientOf } from './call.js';
import type { Table } from './table.js';

/** A command that has been sent and not yet run. Nothing is lost or slow here, so little of `Delivery` applies. */
class Pending implements Delivery {
  sent = false;
  withdrawn = false;

  constructor(
    readonly backend: MemoryBackend,
    readonly sender: Sender,
    readonly command: Command,
    readonly createdAt: number,
  ) {}

  withdraw(): void {
    this.withdrawn = true;
  }

  silentSince(): number {
    return this.createdAt;
  }

  explainSilence(): Error {
    const problem = 'the clock jumped before the memory store could answer. Await each call before moving the clock.';
    return new ConnectionError(this.sender.spec.name, problem, new Error('No reply'), true);
  }

  hurry(): void {}
}

/** Runs the commands of a table's clients in the order in which they were sent, and hands out the results. */
export class MemoryServer {
  readonly #backends = new Map<string, MemoryBackend>();
  #pending: Pending[] = [];

  constructor(
    readonly table: Table,
    readonly clock: Clock,
    readonly address: string,
  ) {}

  connect(backend: MemoryBackend): void {
    this.#backends.set(backend.clientId, backend);
    this.table.subscribers.add(backend.clientId);
  }

  disconnect({ clientId }: MemoryBackend): void {
    this.#backends.delete(clientId);
    this.table.subscribers.delete(clientId);
  }

  send(pending: Pending): void {
    if (this.#pending.push(pending) === 1) this.clock.setTimer(() => this.#flush(), 0);
  }

  /** Each client's neighbouring commands are one call. */
  #flush(): void {
    const all = this.#pending;
    this.#pending = [];
    let start = 0;
    for (const [index, { backend }] of all.entries()) {
      if (all[index + 1]?.backend === backend) continue;
      this.#call(backend, all.slice(start, index + 1));
      start = index + 1;
    }
  }

  #call(backend: MemoryBackend, neighbours: readonly Pending[]): void {
    const { caller } = backend;
    const time = this.clock.now();
    const now = Math.floor(time);
    const batch = neighbours.filter(({ withdrawn }) => !withdrawn);
    for (const pending of batch) pending.sent = true;
    const operations = batch.map(({ sender: { spec, id, doubted }, command }) => ({ spec, id, doubted, command }));
    const { answers, messages } = this.table.run({ caller, operations, voidAfter: now + caller.commandTimeout }, now);
    for (const [index, pending] of batch.entries()) backend.answer(pending, answers[index] as Answer, time);
    for (const message of messages) this.#backends.get(clientOf(message.id))?.tell(message, time);
  }
}

/** One client's connection to a `MemoryServer`. */
export class MemoryBackend implements Backend {
  readonly clientId: string;
  readonly address: string;
  readonly allowsPassing = true;
  readonly #server: MemoryServer;
  readonly #session = { serverTime: 0, sentAt: 0 };
  #listener: BackendListener | undefined;

  constructor(
    server: MemoryServer,
    readonly caller: Caller,
  ) {
    this.#server = server;
    this.clientId = caller.id;
    this.address = server.address;
  }

  listen(listener: BackendListener): void {
    this.#listener = listener;
    this.#server.connect(this);
  }

  send(sender: Sender, command: Command): Delivery {
    const pending = new Pending(this, sender, command, this.#server.clock.now());
    this.#server.send(pending);
    return pending;
  }

  close(): void {
    this.#server.disconnect(this);
  }

  answer(pending: Pending, answer: Answer, time: number): void {
    if (pending.withdrawn) return;
    if (answer === 'late') this.#server.send(pending);
    else if ('outcome' in answer) pending.sender.answered(answer, time, this.#sessionAt(time));
    else pending.sender.failed(answer);
  }

  tell(message: Message, time: number): void {
    this.#listener?.message(message, this.#sessionAt(time));
  }

  #sessionAt(time: number): { serverTime: number; sentAt: number } {
    this.#session.serverTime = Math.floor(time);
    this.#session.sentAt = time;
    return this.#session;
  }
}
