import { inspect } from 'node:util';
import type { Terms } from '../engine/claim.js';
import type { Engine } from '../engine/engine.js';
import { type Answer, Attempt, type Wish } from '../ownership/attempt.js';
import { carry, currentFrame } from '../ownership/flow.js';
import type { Frame } from '../ownership/frame.js';
import type { BaseHold, Hold } from '../ownership/hold.js';
import type { HoldTaker, Lockable } from '../ownership/lockable.js';
import type { Abortable } from '../support/abort.js';
import { checkFunction } from '../support/checks.js';
import { List } from '../support/list.js';
import { NEVER } from '../support/time.js';
import { readOptions } from './arguments.js';
import { traceHold, traceWait } from './tracing.js';

/** Turns a call into an attempt. A type of lock only has to say how it is taken. */
export abstract class Acquirable implements Lockable {
  readonly open = new List<BaseHold>();
  trail = 0;

  constructor(
    readonly engine: Engine,
    readonly name: string,
    readonly key: string,
  ) {}

  abstract sameAs(other: Lockable): boolean;
  abstract take(terms: Terms, frame: Frame | undefined, taker: HoldTaker): Abortable | undefined;
  /** Called before each attempt. */
  abstract trackFlows(): void;

  withLock<Result>(fn: (hold: Hold) => Result, options?: unknown): Promise<Awaited<Result>> {
    const readWish = (): Wish => {
      checkFunction(fn);
      return readOptions(options, NEVER);
    };
    return this.attempt('scoped', readWish, (hold) => hold.use(fn));
  }

  toJSON(): object {
    return { name: this.name };
  }

  [inspect.custom](): object {
    return this.toJSON();
  }

  /** Bad arguments are a failed attempt too, so that the caller's `finally { unlock() }` is harmless. */
  attempt<Value>(answer: Answer, readWish: () => Wish, use?: (hold: BaseHold) => Promise<Value>): Promise<Value> {
    this.trackFlows();
    const frame = currentFrame();
    let attempt!: Attempt;
    const taken = traceWait(this.name, () => {
      const promise = new Promise<never>((resolve, reject) => {
        attempt = new Attempt(this, frame, answer, resolve, reject);
      });
      try {
        attempt.start(readWish(), frame);
      } catch (error) {
        attempt.failed(error);
      }
      return promise;
    });
    const promise = traceHold(taken, attempt);
    return carry(use ? promise.then(use) : promise, attempt);
  }
}
