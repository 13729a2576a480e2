// Only compiled, under both kinds of decorator. An expected error that does not come is an error.
import { type Client, locked } from 'redis-baton';

declare const client: Client;

export class Orders {
  @locked((id: string) => id, { client })
  async fewerArguments(id: string, _urgent?: boolean): Promise<number> {
    return id.length;
  }

  @locked(() => 'all', { client: (orders: Orders) => orders.locks })
  protected async hidden(..._ids: number[]): Promise<void> {}

  // @ts-expect-error The caller would get a promise where the type says number.
  @locked('name', { client })
  synchronous(): number {
    return 1;
  }

  // @ts-expect-error A name is a string.
  @locked(() => 42, { client })
  async numbered(): Promise<void> {}

  // @ts-expect-error One signal cannot serve every call.
  @locked('name', { client, signal: AbortSignal.abort() })
  async signalled(): Promise<void> {}

  // @ts-expect-error Only methods can be locked.
  @locked('name', { client })
  field = async (): Promise<void> => {};

  readonly locks = client;
}

export const length: number = await new Orders().fewerArguments('a');
// @ts-expect-error The method keeps its signature.
await new Orders().fewerArguments(1);
