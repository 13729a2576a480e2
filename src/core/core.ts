import { ClientClosedError } from '../errors.js';
import { ignore, NativePromise } from '../support/promises.js';
import { NEVER } from '../support/time.js';
import type { AcquireOptions, Callback } from './acquire.js';
import type { Command, LockSpec, Message, Results, Session } from './backend.js';
import { ConditionWaiter } from './condition-waiter.js';
import { Channel, WITHDRAW } from './exchange.js';
import { Grant, type LeaseOwner } from './grant.js';
import type { Lease } from './lease.js';
import { LocalQueue, type Queues } from './local-queue.js';
import { Request } from './request.js';
import { specOf } from './spec.js';

/** A client's requests to one backend. A `Request` waits in a `LocalQueue`, and is granted a `Lease`. */
export class Core extends Channel {
  closing = false;
  // Not a Map: V8 chains each table that a Map outgrows to the next, which keeps deleted values alive for long.
  readonly #queues: Queues = Object.create(null);
  /** Those of conditions' waiters, who may be granted out of turn with the client's other requests. */
  readonly #conditionQueues: Queues = Object.create(null);

  constructor(...settings: ConstructorParameters<typeof Channel>) {
    super(...settings);
    this.backend.listen({
      message: (message, session) => this.#deliver(message, session),
      unsure: (session) => {
        for (const exchange of this.exchanges()) if (exchange.session === session) exchange.handler.verify?.();
      },
    });
  }

  acquire(spec: LockSpec, options: AcquireOptions, owner: Callback<Lease> & LeaseOwner): Request {
    if (this.closing) throw new ClientClosedError(spec.name);
    const queue = this.#queues[spec.name] ?? new LocalQueue(this, this.#queues, spec);
    const request = new Request(this, queue, spec, options, owner, owner);
    queue.add(request);
    return request;
  }

  /** Asks for the lock back for `owner`, once `condition` has been signalled. */
  park(
    spec: LockSpec,
    options: AcquireOptions,
    owner: LeaseOwner,
    condition: string,
    callback: Callback<Lease> & { parked(): void },
  ): ConditionWaiter {
    if (this.closing) throw new ClientClosedError(spec.name);
    const queueAt = (list?: string): LocalQueue => {
      const key = JSON.stringify([spec.name, list]);
      return this.#conditionQueues[key] ?? new LocalQueue(this, this.#queues, spec, this.#conditionQueues, key);
    };
    const queue = queueAt(condition);
    const waiter = new ConditionWaiter(this, queue, { ...spec, fair: true }, options, callback, owner);
    waiter.park(condition, () => callback.parked(), queueAt);
    queue.add(waiter);
    return waiter;
  }

  /** Sends a command that changes nothing, and resolves to its result. */
  async query<Verb extends keyof Results>(spec: LockSpec, command: Command & { verb: Verb }): Promise<Results[Verb]> {
    return (await this.call(spec, command)).result as Results[Verb];
  }

  /** This client's oldest lease on the lock `name` that passes `test`. */
  findLease(name: string, test = (_: LockSpec): boolean => true): Lease | undefined {
    let grant = this.#queues[name]?.grants.first;
    while (grant && !test(grant.lease.spec)) grant = grant.next;
    return grant?.lease as Lease | undefined;
  }

  /** Rejects the requests, and gives the leases `grace` ms to be released. Resolves when nothing more is awaited. */
  async drain(grace: number): Promise<void> {
    this.closing = true;
    const local = Object.values(this.#queues).flatMap((queue) => queue?.drainLocal() ?? []);
    for (const handler of [...local, ...this.exchanges().map((exchange) => exchange.handler)]) {
      if (handler instanceof Request) handler.failed(new ClientClosedError(handler.spec.name));
    }
    for (const { lease } of this.#grants(false)) lease.owner.closing?.(new ClientClosedError(lease.spec.name));
    await this.#idle(this.scheduler.now() + grace);
    for (const grant of this.#grants(false)) grant.abandon();
    // Calls end by themselves, within `commandTimeout`.
    await this.#idle(NEVER);
  }

  /** Ends what goes on in the background. A named owner's leases are left to run out. */
  stop(): void {
    this.stopped = true;
    for (const grant of this.#grants(true)) grant.leaveToRunOut();
    for (const exchange of this.exchanges()) {
      if (exchange.finishBy !== undefined) exchange.failed(new ClientClosedError(exchange.spec.name));
    }
    this.backend.close();
  }

  async #idle(until: number): Promise<void> {
    if (this.awaited === 0) return;
    await new NativePromise<void>((resolve) => {
      this.whenIdle = resolve;
      this.scheduler.at(until, () => resolve());
    });
  }

  #grants(named: boolean): Grant[] {
    const held = this.exchanges().flatMap(({ handler, finishBy }) => (finishBy === undefined ? [handler] : []));
    return held.filter((handler): handler is Grant => handler instanceof Grant && handler.named === named);
  }

  #deliver(message: Message, session: Session | undefined): void {
    const exchange = this.find(message.id);
    if (exchange) {
      exchange.handler.told?.(message, session);
    } else if (message.kind === 'granted' && message.id.startsWith(this.backend.clientId)) {
      // Nobody waits for it, as when a failover brought back a cancelled request. Should this fail, it lapses
      // by itself within `watchdogTimeout`.
      this.call(specOf(message.name), WITHDRAW, message.id).catch(ignore);
    }
  }
}
