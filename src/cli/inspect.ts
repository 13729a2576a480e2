import type { HolderInfo, LockInfo, RequestInfo, WaiterInfo } from '../index.js';
import type { Invocation } from './arguments.js';
import { modeOf, processOf, typeOf } from './describe.js';
import { formatDuration } from './duration.js';
import { type Row, table } from './table.js';
import { printable } from './text.js';
import { view } from './view.js';

export function inspect({ name, options }: Invocation): Promise<number> {
  return view(options, (client) => client.inspect(name), render);
}

function render(lock: LockInfo): string {
  const sections = [printable(`${lock.name}: ${typeOf(lock)}`)];
  if (lock.holders.length > 0) sections.push(holderTable(lock.holders));
  if (lock.waiters.length > 0) sections.push(waiterTable(lock.waiters));
  return sections.join('\n\n');
}

function holderTable(holders: HolderInfo[]): string {
  return table(
    ['HOLDER', 'PROCESS', 'OWNER', 'MODE', 'HELD FOR', 'TIME LEFT', 'TOKEN'],
    holders.map((one) => [...cellsOf(one), formatDuration(one.heldFor), formatDuration(one.timeLeft), one.token]),
  );
}

function waiterTable(waiters: WaiterInfo[]): string {
  return table(
    ['#', 'WAITER', 'PROCESS', 'OWNER', 'MODE', 'WAITED', 'CONDITION'],
    waiters.map((one, index) => [index + 1, ...cellsOf(one), formatDuration(one.waited), one.condition]),
  );
}

function cellsOf(request: RequestInfo): Row {
  return [request.label, processOf(request), request.owner, modeOf(request)];
}
