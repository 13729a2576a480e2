import type { Client, LockInfo } from '../index.js';
import type { Invocation } from './arguments.js';
import { typeOf, whoHolds } from './describe.js';
import { formatDuration } from './duration.js';
import { type Row, table } from './table.js';
import { view } from './view.js';

export function ls({ name: pattern, options }: Invocation): Promise<number> {
  const nothing = pattern === '*' ? 'Nothing is in use.' : 'Nothing in use matches the pattern.';
  const render = (locks: LockInfo[]): string =>
    locks.length === 0
      ? nothing
      : table(['NAME', 'TYPE', 'HOLDER', 'HELD FOR', 'TIME LEFT', 'WAITERS'], locks.map(rowOf));
  return view(options, (client) => listByName(client, pattern), render);
}

async function listByName(client: Client, pattern: string): Promise<LockInfo[]> {
  const locks: LockInfo[] = [];
  for await (const lock of client.list(pattern)) locks.push(lock);
  const { compare } = new Intl.Collator('en', { numeric: true });
  return locks.sort((one, other) => compare(one.name, other.name));
}

function rowOf(lock: LockInfo): Row {
  const [oldest] = lock.holders;
  return [
    lock.name,
    typeOf(lock),
    whoHolds(lock.holders),
    oldest && formatDuration(oldest.heldFor),
    oldest && formatDuration(oldest.timeLeft),
    lock.waiters.length,
  ];
}
