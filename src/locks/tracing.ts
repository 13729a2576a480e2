import { tracingChannel } from 'node:diagnostics_channel';
import type { BaseHold, Hold } from '../ownership/hold.js';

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

const waiting = tracingChannel<unknown, WaitTrace>('baton:wait');
const holding = tracingChannel<unknown, HoldTrace>('baton:hold');

export function traceWait<Value>(name: string, wait: () => Promise<Value>): Promise<Value> {
  return waiting.hasSubscribers ? (waiting.tracePromise(wait, { name }) as Promise<Value>) : wait();
}

/** Begins in the caller's context rather than the engine's, so that a span finds its parent. */
export function traceHold<Value>(taken: Promise<Value>, attempt: { hold: BaseHold | undefined }): Promise<Value> {
  if (!holding.hasSubscribers) return taken;
  return taken.then((value) => {
    const { hold } = attempt;
    if (hold)
      (holding.tracePromise(() => hold.untilEnded(), { name: hold.name, hold }) as Promise<void>).catch(() => {});
    return value;
  });
}
