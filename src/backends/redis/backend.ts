import type { Backend, BackendListener, Command, Delivery, Results, Sender } from '../../core/backend.js';
import { ignore } from '../../support/promises.js';
import { readLockState } from './decode.js';
import { Encoder, encodeTerms } from './encode.js';
import { outageError } from './failures.js';
import type { Store } from './store.js';

/** Locks that queue in a hash of their own. */
export class RedisBackend implements Backend {
  readonly clientId: string;
  readonly address: string;
  readonly allowsPassing: boolean = true;

  constructor(
    protected readonly store: Store,
    private readonly encoder = new Encoder(),
  ) {
    this.clientId = store.clientId;
    this.address = store.address + store.layout.keyOf('');
  }

  listen(listener: BackendListener): void {
    this.store.listen(listener);
  }

  send(sender: Sender, command: Command): Delivery {
    const { verb } = command;
    if (verb === 'shards' || verb === 'scan' || verb === 'describe') return this.askServer(sender, command);
    const { spec } = sender;
    const key = this.store.layout.keyOf(spec.name);
    const group = verb === 'acquire' ? command.group : undefined;
    const readResult = verb === 'inspect' ? readLockState : undefined;
    return this.store.send(sender, key, this.encoder.encode(spec, command), group, readResult);
  }

  settle(patience: number): Promise<void> {
    return this.store.settle(patience);
  }

  close(): void {
    this.store.close();
  }

  /** A shard's id is a key that leads to it. */
  private askServer(sender: Sender, command: Command & { verb: 'shards' | 'scan' | 'describe' }): Delivery {
    const { store } = this;
    const { layout } = store;
    const ask = (key: string, verb: string, terms: object, readResult: (json: never) => unknown): Delivery =>
      store.send(sender, key, encodeTerms({ verb, kind: 'server', ...terms }), undefined, readResult);
    // Only a first answer shows whether the target is a Cluster.
    if (command.verb === 'shards') return ask(`${layout.prefix}{0}`, 'ping', {}, () => store.shards());
    if (command.verb === 'describe') {
      // The ping makes the connection, or explains why it cannot.
      const answered: Sender['answered'] = (reply, ...rest) =>
        store
          .connectionAt(command.shard)
          .server.describe()
          .then(
            (result) => sender.answered({ ...reply, result }, ...rest),
            (error: Error) => sender.failed(outageError(undefined, 'Redis did not describe itself', error)),
          );
      const { spec, id } = sender;
      const pinger = {
        spec,
        id,
        doubted: false,
        doubt: ignore,
        answered,
        failed: (error: Error) => sender.failed(error),
      };
      return store.send(pinger, command.shard, encodeTerms({ verb: 'ping', kind: 'server' }));
    }
    const terms = { cursor: command.cursor ?? '0', pattern: layout.patternOf(command.pattern) };
    return ask(command.shard, 'scan', terms, ([cursor, ...keys]: string[]): Results['scan'] => ({
      names: keys.map((key) => layout.nameOf(key)),
      cursor: cursor === '0' ? undefined : cursor,
    }));
  }
}
