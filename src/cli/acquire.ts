import { isatty } from 'node:tty';
import { type AcquireOptions, type Client, type Hold, LockTimeoutError } from '../index.js';
import { obstacleIn } from './describe.js';
import { formatDuration } from './duration.js';
import { EXIT, Failure } from './exit.js';
import { say } from './output.js';
import type { RunPlan } from './run-options.js';

/** Takes the lock that `run` asks for. */
export async function acquire(client: Client, name: string, plan: RunPlan, signal: AbortSignal): Promise<Hold> {
  const deadline = performance.now() + plan.wait;
  const attempt = (wait: number): Promise<Hold | undefined> =>
    take(client, name, plan, { wait, signal }).catch((error: unknown) => {
      if (error instanceof LockTimeoutError) return undefined;
      throw error;
    });
  const obstacle = async (): Promise<string> =>
    (await client.inspect(name).then(obstacleIn, () => undefined)) ?? 'held by someone else';

  // One try first: a wait without limit would take a wrong address for an outage, and sit it out in silence.
  let hold = await attempt(0);
  if (!hold && plan.wait > 0) {
    if (isatty(2)) say(`Waiting for "${name}", ${await obstacle()}.`);
    hold = await attempt(deadline - performance.now());
  }
  if (hold) return hold;
  const waited = plan.wait > 0 ? ` Gave up after ${formatDuration(plan.wait)}.` : '';
  throw new Failure(EXIT.busy, `"${name}" is ${await obstacle()}.${waited}`);
}

function take(client: Client, name: string, { fair, read, permits }: RunPlan, options: AcquireOptions): Promise<Hold> {
  if (permits !== undefined) return client.getSemaphore(name, permits).acquire(options);
  if (read) return client.getReadWriteLock(name).readLock().lock(options);
  return (fair ? client.getFairLock(name) : client.getLock(name)).lock(options);
}
