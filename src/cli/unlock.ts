import type { Client, HolderInfo, LockInfo } from '../index.js';
import type { Invocation } from './arguments.js';
import { withClient } from './connect.js';
import { obstacleIn, whoIs } from './describe.js';
import { formatDuration } from './duration.js';
import { EXIT, Failure, usageError } from './exit.js';
import { print } from './output.js';
import { printable } from './text.js';

const CANNOT: Partial<Record<LockInfo['type'], string>> = {
  semaphore: 'Stop the holders that baton inspect shows: their permits come back when their leases end.',
  latch: 'It has no holder. Count it down or delete() it from a program.',
};

export function unlock({ name, options }: Invocation): Promise<number> {
  return withClient(options, async (client) => {
    const lock = await client.inspect(name);
    const advice = CANNOT[lock.type];
    if (advice) throw new Failure(EXIT.wrongType, `"${name}" is a ${lock.type}, which cannot be unlocked. ${advice}`);
    if (!options.force && lock.holders.length > 0) {
      throw usageError(`"${name}" is ${obstacleIn(lock)}. Add --force to evict whoever holds it.`);
    }
    const lines = (await evict(client, lock)).map(
      (holder) => `Evicted ${whoIs(holder)}, which had held "${name}" for ${formatDuration(holder.heldFor)}.`,
    );
    await print((lines.length > 0 ? lines : [`Nobody holds "${name}".`]).map(printable).join('\n'));
    return EXIT.ok;
  });
}

/** Forces only the sides that are held, the writer last: the other way round would evict the readers that it let in. */
async function evict(client: Client, { name, holders }: LockInfo): Promise<HolderInfo[]> {
  const pair = client.getReadWriteLock(name);
  const evicted: HolderInfo[] = [];
  for (const [mode, side] of Object.entries({ read: pair.readLock(), exclusive: pair.writeLock() })) {
    const onSide = holders.filter((holder) => holder.mode === mode);
    if (onSide.length > 0 && (await side.forceUnlock())) evicted.push(...onSide);
  }
  return evicted;
}
