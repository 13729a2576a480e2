import type { Backend } from '../core/backend.js';
import type { Scheduler } from '../core/scheduler.js';
import { RedisBackend } from './redis/backend.js';
import { Layout } from './redis/layout.js';
import { withCredentials } from './redis/refresh.js';
import type { CredentialsProvider } from './redis/seed.js';
import { Store, type StoreSettings } from './redis/store.js';
import { resolveTarget, type Target } from './redis/target.js';
import { RedissonBackend, refuseWithRedisson } from './redisson/backend.js';
import { RedissonLayout } from './redisson/layout.js';
import { SpinBackend } from './spin/backend.js';

interface Settings extends StoreSettings {
  readonly prefix: string;
  readonly redisson: boolean;
  readonly credentials: CredentialsProvider | undefined;
}

/** The backends of a client of `target`. They share its connections, which are made on first use. */
export function connectToRedis(
  target: Target | undefined,
  settings: Settings,
  scheduler: Scheduler,
  reportError: (error: Error) => void,
): { locks: Backend; spin: Backend } {
  const { credentials } = settings;
  const seeds = resolveTarget(target).map((seed) => (credentials ? withCredentials(seed, credentials) : seed));
  const keyPrefix = (seeds[0]?.keyPrefix ?? '').toWellFormed();
  const layout = new (settings.redisson ? RedissonLayout : Layout)(keyPrefix, keyPrefix + settings.prefix);
  const store = new Store(seeds, layout, settings, reportError);
  const spin: Backend = new SpinBackend(store, scheduler, settings.commandTimeout);
  if (!(layout instanceof RedissonLayout)) return { locks: new RedisBackend(store), spin };
  spin.check = () => refuseWithRedisson('spin lock');
  return { locks: new RedissonBackend(store, layout, scheduler), spin };
}
