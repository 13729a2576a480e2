import { tracingChannel } from 'node:diagnostics_channel';
import { ignore, NativePromise } from '../support/promises.js';
import type { Hold } from './hold.js';

/** The message of the tracing channel `baton:wait`, which follows each call that takes or awaits something. */
export interface WaitTrace {
  /** The name of the lock, semaphore or latch. */
  readonly name: string;
  /** From `asyncStart` on: a Hold or true if the call succeeded, null or false if it was refused. */
  result?: unknown;
  /** Why the call rejected. */
  error?: unknown;
}

/** The message of the tracing channel `baton:hold`, which follows each hold until it is released or lost. */
export interface HoldTrace {
  /** The name of the lock or semaphore. */
  readonly name: string;
  /** The hold. */
  readonly hold: Hold;
  /** Why it was lost. */
  error?: unknown;
}

export const waiting = tracingChannel<unknown, WaitTrace>('baton:wait');
export const holding = tracingChannel<unknown, HoldTrace>('baton:hold');

/** Runs `wait`, and traces it if anyone listens. */
export function traced<Value>(name: string, wait: () => Promise<Value>): Promise<Value> {
  if (!waiting.hasSubscribers) return wait();
  let report!: (outcome: Promise<Value>) => void;
  traceWait(name, new NativePromise((resolve) => (report = resolve)));
  const outcome = wait();
  return outcome.finally(() => report(outcome));
}

/** `wait` must not be the promise that the caller gets: a second subscriber would hide who awaits that. */
export function traceWait(name: string, wait: Promise<unknown>): void {
  (waiting.tracePromise(() => wait, { name }) as Promise<unknown>).catch(ignore);
}

/** Returns what to call when the hold ends, with its loss if it has one. */
export function traceHold(hold: Hold): (loss: Error | undefined) => void {
  let end!: (loss: Error | undefined) => void;
  const held = new NativePromise<void>((resolve, reject) => {
    end = (loss) => (loss ? reject(loss) : resolve());
  });
  (holding.tracePromise(() => held, { name: hold.name, hold }) as Promise<void>).catch(ignore);
  return end;
}
