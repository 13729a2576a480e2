import type { CredentialsProvider } from './backends/redis/seed.js';
import { checkCount, checkFlag, checkName, checkOptions, checkPositive } from './support/checks.js';

/** Renewals this close together would not outrun an ordinary garbage collection. */
const SHORTEST_WATCHDOG_TIMEOUT = 50;

/** Options of `createClient`. Durations are in milliseconds. */
export interface ClientOptions {
  /** Starts every key and channel, after the target's `keyPrefix`. Default: `baton:`. */
  prefix?: string;
  /** The lease of a renewed hold, which is renewed every third of it. Default: 30 000. */
  watchdogTimeout?: number;
  /** How long Redis may be silent before a bounded call gives up. Default: 3 000. */
  commandTimeout?: number;
  /**
   * How many replicas must confirm a grant or a renewal. The default, `'auto'`, is every replica that a failover
   * could promote.
   */
  replicas?: number | 'auto';
  /** True: go on granting on a server that is nearly full and may evict locks. Default: false. */
  allowEviction?: boolean;
  /** Gives the login for each new connection, in place of the target's. For tokens that expire, as IAM's do. */
  credentials?: CredentialsProvider;
  /** Shown as the holder when a lock is inspected. Default: the host and pid. */
  label?: string;
  /** False: a holder cannot take its lock again. Default: true. */
  reentrant?: boolean;
  /** True: locks are shared with Java services that use Redisson, under their bare names. Default: false. */
  redisson?: boolean;
}

export type Settings = Readonly<
  Required<Omit<ClientOptions, 'label' | 'credentials'>> & {
    label: string | undefined;
    credentials: CredentialsProvider | undefined;
  }
>;

export function readClientOptions(options: ClientOptions | undefined): Settings {
  const given = checkOptions(options, [
    'prefix',
    'watchdogTimeout',
    'commandTimeout',
    'replicas',
    'allowEviction',
    'credentials',
    'label',
    'reentrant',
    'redisson',
  ]);
  const { prefix = 'baton:', watchdogTimeout = 30_000, commandTimeout = 3000, replicas = 'auto', label } = given;
  if (checkPositive(watchdogTimeout, 'watchdogTimeout') < SHORTEST_WATCHDOG_TIMEOUT) {
    throw new RangeError(
      `watchdogTimeout is in milliseconds and must be at least ${SHORTEST_WATCHDOG_TIMEOUT}, not ${watchdogTimeout}.`,
    );
  }
  const { credentials } = given;
  if (credentials !== undefined && typeof credentials !== 'function') {
    // Not quoted: it may be the password itself.
    throw new TypeError('credentials must be a function that returns { username?, password }.');
  }
  return {
    prefix: prefix === '' ? '' : checkName(prefix, 'prefix'),
    watchdogTimeout: Math.ceil(watchdogTimeout),
    commandTimeout: checkPositive(commandTimeout, 'commandTimeout'),
    replicas: replicas === 'auto' ? replicas : checkCount(replicas, "replicas, unless it is 'auto',", 0),
    allowEviction: checkFlag(given.allowEviction, 'allowEviction') ?? false,
    credentials,
    label: label === undefined || label === '' ? undefined : checkName(label?.toWellFormed?.() ?? label, 'label'),
    reentrant: checkFlag(given.reentrant, 'reentrant') ?? true,
    redisson: checkFlag(given.redisson, 'redisson') ?? false,
  };
}
