// The names that code blocks in the docs take for granted. A block's own declaration hides the one here.
import type { Redis } from 'ioredis';
import type * as Baton from 'redis-baton';

declare global {
  const createClient: typeof Baton.createClient;
  const client: Baton.Client;
  const scheduler: Baton.Client;
  const worker: Baton.Client;
  const lock: Baton.Lock;
  const redis: Redis;

  const url: string;
  const urls: string[];
  const from: string;
  const to: string;
  const job: { id: string };

  function work(signal?: AbortSignal): Promise<void>;
  function pay(): Promise<void>;
  function ship(): Promise<void>;
  function rebuild(): Promise<void>;
  function count(): Promise<number>;
  function transfer(from: string, to: string): Promise<void>;
}
