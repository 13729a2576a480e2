import type { List } from '../support/list.js';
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

/** The operations as the items of a JSON array, each after a comma. batch.lua reads them. */
export function encodeBatch(batch: readonly Operation[]): string {
  let text = '';
  let terms = '';
  let group: object | undefined;
  for (let index = 0; index < batch.length; index++) {
    const operation = batch[index] as Operation;
    if (operation.terms !== terms) text += `,${operation.terms}`;
    if (operation.group && operation.group !== group) text += `,${groupSize(batch, index)}`;
    terms = operation.terms;
    group = operation.group;
    text += `${operation.sender.doubted ? ',true,"' : ',"'}${operation.sender.id}"`;
  }
  return text;
}

function groupSize(batch: readonly Operation[], start: number): number {
  let end = start + 1;
  while (batch[end]?.group === batch[start]?.group) end++;
  return end - start;
}
