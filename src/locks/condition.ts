import { asOwner, ConditionWait } from '../ownership/condition-wait.js';
import type { Lockable } from '../ownership/lockable.js';
import { validHolds } from '../ownership/own-hold.js';
import type { SingleSource } from '../ownership/owner.js';
import { traced } from '../ownership/tracing.js';
import { reasonOf } from '../support/abort.js';
import { limitArguments } from '../support/checks.js';
import { readAwait } from './arguments.js';
import type { Condition } from './lock.js';

export class LockCondition implements Condition {
  readonly #lock: Lockable & SingleSource;
  readonly #name: string;

  constructor(lock: Lockable & SingleSource, name: string) {
    this.#lock = lock;
    this.#name = name;
  }

  await(wait?: unknown, unit?: unknown): Promise<boolean> {
    return traced(this.#lock.name, async () => {
      const checked = readAwait(wait, unit);
      return await asOwner(this.#lock, true, (owner) => {
        if (checked.signal?.aborted) throw reasonOf(checked.signal);
        return new ConditionWait(owner, this.#lock, this.#name, checked).result;
      });
    });
  }

  async signal(): Promise<void> {
    await this.#signal(false);
  }

  async signalAll(): Promise<void> {
    await this.#signal(true);
  }

  #signal(all: boolean): Promise<unknown> {
    const lock = this.#lock;
    const send = (): Promise<unknown> => lock.core.call(lock.spec, { verb: 'signal', condition: this.#name, all });
    // A signal need not be awaited, and then has to leave ahead of the holder's release.
    return validHolds(lock, 1).length > 0 ? send() : asOwner(lock, false, send);
  }
}

limitArguments(LockCondition, { await: 2, signal: 0, signalAll: 0 });
