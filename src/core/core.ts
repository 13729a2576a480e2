import { ClientClosedError } from '../errors.js';
import { NativePromise } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import type { AcquireOptions, Callback } from './acquire.js';
import type { Backend, Command, LockSpec, Message, Reply, Results, Session } from './backend.js';
import { Call, WITHDRAW } from './call.js';
import { ConditionWaiter } from './condition-waiter.js';
import { type Context, Exchange, Exchanges } from './exchange.js';
import { Lease } from './lease.js';
import { LocalQueue, type Queues } from './local-queue.js';
import { Request } from './request.js';
import type { Scheduler } from './scheduler.js';
import { specOf } from './spec.js';

export interface CoreSettings {
  readonly watchdogTimeout: number;
  readonly commandTimeout: number;
}

/** A client's requests to one backend. A `Request` waits in a `LocalQueue`, and is granted a `Lease`. */
export class Core implements Context {
  readonly watchdogTimeout: number;
  readonly commandTimeout: number;
  readonly exchanges = new Exchanges();
  closing = false;
  stopped = false;
  // Not a Map: V8 chains each table that a Map outgrows to the next, which keeps deleted values alive for long.
  readonly #queues: Queues = Object.create(null);
  #busy = 0;
  #whenIdle: (() => void) | undefined;

  constructor(
    readonly backend: Backend,
    readonly scheduler: Scheduler,
    settings: CoreSettings,
    readonly reportError: (error: Error) => void,
  ) {
    this.watchdogTimeout = settings.watchdogTimeout;
    this.commandTimeout = settings.commandTimeout;
    backend.listen({
      message: (message, session) => this.#deliver(message, session),
      unsure: (session) => {
        for (const exchange of Exchange.all(this)) if (exchange.session === session) exchange.handler.verify?.();
      },
    });
  }

  acquire(spec: LockSpec, options: AcquireOptions, callback: Callback<Lease>): Request {
    if (this.closing) throw new ClientClosedError(spec.name);
    const queue = this.#queues[spec.name] ?? new LocalQueue(this, this.#queues, spec);
    const request = new Request(this, queue, spec, options, callback);
    this.#queues[spec.name] = queue;
    queue.add(request);
    return request;
  }

  /** Joins a condition's list. Its caller still holds the lock, so that waits no longer than `commandTimeout`. */
  park(
    spec: LockSpec,
    condition: string,
    lease: Pick<AcquireOptions, 'lease' | 'renewed'>,
    callback: Callback<Lease>,
    parked: () => void,
  ): ConditionWaiter {
    if (this.closing) throw new ClientClosedError(spec.name);
    // A queue of its own, because it may be granted out of turn with the client's other requests.
    const queue = new LocalQueue(this, this.#queues, spec);
    const waiter = new ConditionWaiter(this, queue, spec, condition, lease, callback, parked);
    queue.add(waiter);
    this.scheduler.set(waiter, this.scheduler.now() + this.commandTimeout);
    return waiter;
  }

  /** Sends one command, about the request `id` if one is given. */
  call(spec: LockSpec, command: Command, id?: string): Promise<Reply> {
    return new NativePromise((resolve, reject) => {
      if (this.stopped) throw new ClientClosedError(spec.name);
      const call = new Call(this, 0, resolve, reject);
      call.start(new Exchange(this, spec, call, id), command, this.scheduler.now());
    });
  }

  /** Sends a command that changes nothing, and resolves to its result. */
  async query<Verb extends keyof Results>(spec: LockSpec, command: Command & { verb: Verb }): Promise<Results[Verb]> {
    return (await this.call(spec, command)).result as Results[Verb];
  }

  /** This client's oldest lease on the lock `name`. */
  firstLease(name: string): Lease | undefined {
    return this.#queues[name]?.leases.first;
  }

  addBusy(change: 1 | -1): void {
    this.#busy += change;
    if (this.#busy === 0) this.#whenIdle?.();
  }

  /** Rejects the requests, and gives the leases `grace` ms to be released. Resolves when nothing more is awaited. */
  async drain(grace: number): Promise<void> {
    this.closing = true;
    const local = Object.values(this.#queues).flatMap((queue) => queue?.drainLocal() ?? []);
    for (const request of [...local, ...this.#handlers(Request)]) {
      request.failed(new ClientClosedError(request.spec.name));
    }
    const unnamed = (): Lease[] => this.#handlers(Lease).filter((lease) => !lease.named);
    for (const lease of unnamed()) lease.owner?.closing(new ClientClosedError(lease.spec.name));
    await this.#idle(this.scheduler.now() + grace);
    for (const lease of unnamed()) lease.abandon();
    // Calls end by themselves, within `commandTimeout`.
    await this.#idle(NEVER);
  }

  /** Ends what goes on in the background. A named owner's leases are left to run out. */
  stop(): void {
    this.stopped = true;
    for (const exchange of Exchange.all(this)) {
      if (exchange.handler instanceof Lease) exchange.handler.stopRenewing();
      else exchange.failed(new ClientClosedError(exchange.spec.name));
    }
    this.backend.close();
  }

  async #idle(until: number): Promise<void> {
    if (this.#busy === 0) return;
    await new NativePromise<void>((resolve) => {
      const timeout = this.scheduler.at(until, () => resolve());
      this.#whenIdle = () => {
        this.scheduler.clear(timeout);
        resolve();
      };
    });
  }

  #handlers<Kind>(kind: abstract new (...args: never[]) => Kind): Kind[] {
    return Exchange.all(this).flatMap(({ handler }) => (handler instanceof kind ? [handler] : []));
  }

  #deliver(message: Message, session: Session | undefined): void {
    const exchange = Exchange.find(this, message.id);
    if (exchange) {
      exchange.handler.told?.(message, session);
    } else if (message.kind === 'granted' && message.id.startsWith(this.backend.clientId)) {
      // Nobody waits for it, as when a failover brought back a cancelled request. Should this fail, it lapses
      // by itself within `watchdogTimeout`.
      this.call(specOf(message.name), WITHDRAW, message.id).catch(() => {});
    }
  }
}
