import type { LockSpec, Watch } from '../../core/backend.js';
import type { Scheduler } from '../../core/scheduler.js';
import { RedisBackend } from '../redis/backend.js';
import { Encoder } from '../redis/encode.js';
import type { Store } from '../redis/store.js';
import type { RedissonLayout } from './layout.js';
import { LockWatch } from './watch.js';

/** The type of Java lock that a lock is shared with. */
const javaTypeOf = ({ readWrite, fair }: LockSpec): string => (readWrite ? 'pair' : fair ? 'fair' : 'plain');

export function refuseWithRedisson(type: string): never {
  throw new TypeError(
    `A ${type} cannot be shared with Redisson, which stores it differently. For Node alone, use a client without the redisson option.`,
  );
}

/** Locks that are shared with Java services. The queue is Baton's, and the holders stand in Java's hash. */
export class RedissonBackend extends RedisBackend {
  /** Java's waiters could not see a lock pass, and would starve. */
  override readonly allowsPassing = false;
  /** Java takes the members of a multi-lock in the order given, so another order would collide with it. */
  readonly keepsOrder = true;
  readonly #watches = new Map<string, LockWatch>();

  constructor(
    store: Store,
    private readonly layout: RedissonLayout,
    private readonly scheduler: Scheduler,
  ) {
    super(store, new Encoder((spec) => ({ java: javaTypeOf(spec) })));
  }

  check({ kind }: LockSpec): void {
    if (kind !== 'lock') refuseWithRedisson(kind);
  }

  watch(spec: LockSpec): Watch {
    const { name } = spec;
    const ended = (): unknown => this.#watches.delete(name);
    const watch =
      this.#watches.get(name) ?? new LockWatch(this.store, this.layout, this.scheduler, spec, javaTypeOf(spec), ended);
    this.#watches.set(name, watch);
    watch.begin();
    return watch;
  }
}
