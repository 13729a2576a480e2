export { Client, type CloseOptions, createClient } from './client.js';
export * from './errors.js';
export type { ClientEvents, HoldMode } from './events.js';
export type { AcquireOptions, Lock, LockOptions, ReadWriteLock } from './locks/lock.js';
export { TimeUnit } from './locks/time-unit.js';
export type { ClientOptions } from './options.js';
export type { Hold } from './ownership/hold.js';
export type { IoredisClient, Target } from './redis/target.js';
