export type { NodeRedisClient, NodeRedisOptions } from './backends/redis/node-redis.js';
export type { Credentials, CredentialsProvider } from './backends/redis/seed.js';
export type { IoredisClient, Target } from './backends/redis/target.js';
export { Client, type CloseOptions, createClient } from './client.js';
export type { ServerInfo } from './core/server-info.js';
export * from './errors.js';
export type { ClientEvents, HoldMode } from './events.js';
export { type LockedDecorator, type LockedOptions, locked } from './locked.js';
export type { HolderInfo, LockInfo, RequestInfo, WaiterInfo } from './locks/inspect.js';
export type { CountDownLatch } from './locks/latch.js';
export type {
  AcquireOptions,
  Condition,
  HoldFor,
  Lock,
  LockOptions,
  ReadWriteLock,
  WaitOptions,
} from './locks/lock.js';
export type { Semaphore } from './locks/semaphore.js';
export type { ClientOptions } from './options.js';
export type { FencedHold, Hold } from './ownership/hold.js';
export type { HoldTrace, WaitTrace } from './ownership/tracing.js';
export { TimeUnit } from './support/durations.js';
