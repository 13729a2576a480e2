import type { List } from '../../support/list.js';
import type { RedisDelivery } from './delivery.js';
import type { EncodedCommand } from './encode.js';

/** Small enough that no script runs long and that Redis works on one call while Node prepares the next. */
export const BATCH_SIZE = 64;

/** Takes the commands of one call from the head of `outbox`. A group is never split. */
export function takeBatch(outbox: List<RedisDelivery>): RedisDelivery[] {
  const batch: RedisDelivery[] = [];
  let group: object | undefined;
  for (let next = outbox.first; next; next = outbox.first) {
    if (batch.length >= BATCH_SIZE && (group === undefined || next.group !== group)) break;
    group = next.group;
    next.unlink();
    batch.push(next);
  }
  return batch;
}

/** Appends the commands to `args` as the runs that batch.lua reads. */
export function encodeBatch(batch: readonly RedisDelivery[], args: string[]): void {
  let current: EncodedCommand | undefined;
  let group: object | undefined;
  let countAt = 0;
  for (let index = 0; index < batch.length; index++) {
    const delivery = batch[index] as RedisDelivery;
    if (delivery.group && delivery.group !== group) {
      args.push('group', String(groupSize(batch, index)), '', '0');
      current = undefined;
    }
    group = delivery.group;
    const command = (delivery.sender.doubted && delivery.command.ifDoubted) || delivery.command;
    if (command !== current) countAt = args.push(command.shortcut, command.lease, command.terms, '') - 1;
    current = command;
    args.push(delivery.sender.id);
    args[countAt] = String(args.length - countAt - 1);
  }
}

function groupSize(batch: readonly RedisDelivery[], start: number): number {
  let end = start + 1;
  while (batch[end]?.group === batch[start]?.group) end++;
  return end - start;
}

/** One call per slot, or per key. A command that was turned away goes by itself, as a slot that is moving demands. */
export function splitBatch(batch: readonly RedisDelivery[], by: 'slot' | 'key'): Iterable<RedisDelivery[]> {
  const calls = new Map<unknown, RedisDelivery[]>();
  for (const delivery of batch) {
    const together = delivery.refusals > 0 ? delivery : delivery[by];
    const call = calls.get(together);
    if (call) call.push(delivery);
    else calls.set(together, [delivery]);
  }
  return calls.values();
}
