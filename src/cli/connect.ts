import { type Client, type ClientOptions, createClient } from '../index.js';
import type { Options } from './arguments.js';

/** Lends `use` a client of the Redis that the options name, and closes it afterwards. */
export async function withClient<Result>(
  { url, prefix, redisson }: Options,
  use: (client: Client) => Promise<Result>,
  settings?: ClientOptions,
): Promise<Result> {
  const client = createClient(url, { prefix, redisson, reentrant: false, ...settings });
  try {
    return await use(client);
  } finally {
    await client.close({ grace: 0 });
  }
}
