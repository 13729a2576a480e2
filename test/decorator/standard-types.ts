// Only compiled: what a standard decorator infers and a legacy one cannot.
import { type Client, locked } from 'redis-baton';

declare const client: Client;

export class Orders {
  readonly locks = client;

  @locked((id) => id.toUpperCase(), { client: (orders) => orders.locks })
  async inferred(_id: string): Promise<void> {}

  // @ts-expect-error The name is computed from an argument that the method does not get.
  @locked((id: number) => id.toFixed(), { client })
  async mismatched(_id: string): Promise<void> {}

  // @ts-expect-error The client is looked for on another class.
  @locked('name', { client: (other: { baton: Client }) => other.baton })
  async misplaced(): Promise<void> {}
}
