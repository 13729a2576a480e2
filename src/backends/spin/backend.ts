import type { Backend, BackendListener, Command, Delivery, Sender } from '../../core/backend.js';
import type { Scheduler } from '../../core/scheduler.js';
import { ignore } from '../../support/promises.js';
import { readLockState } from '../redis/decode.js';
import { Encoder } from '../redis/encode.js';
import type { Store } from '../redis/store.js';

/** The classic `SET NX PX` lock on a plain key. It has no queue, so it is only ever sent last tries. */
export class SpinBackend implements Backend {
  readonly clientId: string;
  readonly address: string;
  readonly allowsPassing = false;
  readonly #encoder = new Encoder(() => ({ kind: 'spin' }));

  constructor(
    private readonly store: Store,
    private readonly scheduler: Scheduler,
    private readonly commandTimeout: number,
  ) {
    this.clientId = store.clientId;
    this.address = `${store.address} spin ${store.layout.plainKeyOf('')}`;
  }

  listen({ unsure }: BackendListener): void {
    this.store.listen({ message: ignore, unsure });
  }

  send(sender: Sender, command: Command): Delivery {
    const { spec } = sender;
    const key = this.store.layout.plainKeyOf(spec.name);
    if (command.verb === 'release') return this.#release(sender, key, command.forAll);
    const readResult = command.verb === 'inspect' ? readLockState : undefined;
    return this.store.send(sender, key, this.#encoder.encode(spec, command), undefined, readResult);
  }

  /** The store is shared, and the backend of the queued locks closes it. */
  close(): void {}

  #release(sender: Sender, key: string, forAll: boolean): Delivery {
    const { store, scheduler } = this;
    const { spec, id } = sender;
    // A plain key cannot tell one of a named owner's requests from another, so taking one back changes nothing.
    const isNoOp = spec.owner !== undefined && !forAll;
    const command = this.#encoder.encodeAnew(
      spec,
      isNoOp ? { verb: 'inspect', full: false } : { verb: 'release', forAll },
    );
    // Nor has it room to refuse a late copy of the acquire, so it is released again once every copy is void.
    const releaseAgain = (): void => {
      const unheard = { spec, id, doubted: false, doubt: ignore, answered: ignore, failed: ignore };
      const delivery = store.send(unheard, key, command);
      scheduler.at(scheduler.now() + this.commandTimeout, () => delivery.withdraw(), true);
    };
    const answered: Sender['answered'] = (...reply) => {
      if (sender.doubted && spec.owner === undefined) scheduler.at(scheduler.now() + this.commandTimeout, releaseAgain);
      sender.answered(...reply);
    };
    const failed = (error: Error): void => sender.failed(error);
    return store.send({ spec, id, doubted: false, doubt: () => sender.doubt(), answered, failed }, key, command);
  }
}
