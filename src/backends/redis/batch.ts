import type { List } from '../../support/list.js';
import type { Ask } from './asks.js';
import type { Operation } from './operation.js';

/** Small enough that no script runs long and that Redis works on one call while Node prepares the next. */
export const BATCH_SIZE = 64;

/** Takes the operations of one call from the head of `outbox`. A group is never split. */
export function takeBatch(outbox: List<Operation>): Operation[] {
  const batch: Operation[] = [];
  let group: object | undefined;
  for (let next = outbox.first; next; next = outbox.first) {
    if (batch.length >= BATCH_SIZE && (group === undefined || next.group !== group)) break;
    group = next.group;
    next.unlink();
    batch.push(next);
  }
  return batch;
}

/** Appends the operations to `args` as the runs that batch.lua reads. */
export function encodeBatch(batch: readonly Operation[], args: string[]): void {
  let current: Ask | undefined;
  let group: object | undefined;
  let countAt = 0;
  for (let index = 0; index < batch.length; index++) {
    const operation = batch[index] as Operation;
    if (operation.group && operation.group !== group) {
      args.push('group', String(groupSize(batch, index)), '', '0');
      current = undefined;
    }
    group = operation.group;
    const ask = (operation.sender.doubted && operation.ask.ifDoubted) || operation.ask;
    if (ask !== current) countAt = args.push(ask.shortcut, ask.lease, ask.terms, '') - 1;
    current = ask;
    args.push(operation.sender.id);
    args[countAt] = String(args.length - countAt - 1);
  }
}

function groupSize(batch: readonly Operation[], start: number): number {
  let end = start + 1;
  while (batch[end]?.group === batch[start]?.group) end++;
  return end - start;
}

/** One call per slot. An operation that was turned away goes by itself, as a slot that is moving demands. */
export function splitBatch(batch: readonly Operation[]): Iterable<Operation[]> {
  const calls = new Map<number | Operation, Operation[]>();
  for (const operation of batch) {
    const together = operation.refusals > 0 ? operation : operation.slot;
    const call = calls.get(together);
    if (call) call.push(operation);
    else calls.set(together, [operation]);
  }
  return calls.values();
}
