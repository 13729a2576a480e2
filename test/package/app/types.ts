// Compiled as ESM and as CommonJS. Each expected error proves that a type has not decayed to `any`.
import { Cluster, Redis } from 'ioredis';
import { type Client, createClient, type FencedHold, type LockInfo, LockTimeoutError, locked } from 'redis-baton';

const client: Client = createClient(new Redis());
createClient(new Cluster([]));
createClient({ host: 'localhost', port: 6379 });
// @ts-expect-error A port is a number.
createClient({ port: 'six' });

client.on('error', (error) => error.message);
// @ts-expect-error There is no such event.
client.on('eror', () => {});

export class Orders {
  @locked((id: string) => `order:${id}`, { client })
  async ship(id: string): Promise<string> {
    return id;
  }
}

export async function use(): Promise<[number, LockInfo, FencedHold]> {
  const lock = client.getLock('job');
  // @ts-expect-error The result has the type that the callback returns.
  const _text: string = await lock.withLock(() => 1);
  // @ts-expect-error A wait is a number.
  await lock.lock({ wait: 'soon' }).catch((error) => error instanceof LockTimeoutError && error.code);
  await using hold = await client.getFencedLock('job').lock();
  return [await lock.withLock(({ signal }) => Number(signal.aborted)), await client.inspect('job'), hold];
}
