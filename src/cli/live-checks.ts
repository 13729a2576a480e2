// What `doctor` learns by using a lock of its own.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, ConnectionError, ReplicationError } from '../index.js';
import { problemOf } from './exit.js';
import type { Finding } from './finding.js';

/** Outlasts a check, and soon clears up after an interrupted one. */
const LEASE = 15_000;
const MESSAGE_PATIENCE = 2000;
const SCAN_PATIENCE = 500;
const SAMPLES = 9;
const SLOW = 20;
const GRANT_ACL = 'Grant this user the ACL in docs/deployment.md (with --redisson, docs/redisson.md), for your prefix.';

/** `holder` and `other` are two clients, so that what one tells the other has to go through Redis. */
export async function checkLocking(holder: Client, other: Client, prefix = 'baton:'): Promise<Finding[]> {
  // With --redisson the name is a key too, and the prefix is what an ACL is sure to cover.
  const name = `${prefix}doctor:${randomUUID()}`;
  const findings: Finding[] = [];
  for (const [check, perform] of Object.entries({ permissions, 'pub/sub': pubSub, latency })) {
    try {
      findings.push({ check, ...(await perform(name, holder, other)) });
    } catch (error) {
      // The remaining checks would only fail the same way.
      return [...findings, failureOf(error)];
    }
  }
  return findings;
}

export function failureOf(error: unknown): Finding {
  const common = { status: 'fail', found: problemOf(error), meaning: 'Locks cannot be relied on to work.' } as const;
  if (error instanceof ReplicationError) {
    return { check: 'replicas', ...common, fix: 'Bring the replicas back in sync with their primary.' };
  }
  if (!(error instanceof ConnectionError)) throw error;
  if (!error.transient && /NOPERM|ACL|can't (?:run|access|publish)|channel/.test(error.message)) {
    return { check: 'permissions', ...common, fix: GRANT_ACL };
  }
  return { check: 'connection', ...common, fix: 'Check --url or REDIS_URL, and the server.' };
}

type Verdict = Omit<Finding, 'check'>;

async function permissions(name: string, holder: Client, other: Client): Promise<Verdict> {
  const hold = await holder.getLock(name).lock({ wait: 0, lease: LEASE });
  try {
    await hold.extend(LEASE);
    await other.getLock(name).tryLock(50, LEASE);
    await other.inspect(name);
  } finally {
    await hold.release();
  }
  // A refusal comes with the first page, so a large database need not be scanned to its end.
  const refusal = await Promise.race([
    other.list(randomUUID()).next().then(Boolean, problemOf),
    sleep(SCAN_PATIENCE, true, { ref: false }),
  ]);
  if (typeof refusal === 'string') {
    return { status: 'warn', found: refusal, meaning: 'Locks work, but baton ls and list() do not.', fix: GRANT_ACL };
  }
  return { status: 'ok', found: 'took, extended, queued for, listed and released a lock', meaning: 'Locks work.' };
}

/** A holder finds out about `forceUnlock` by itself too, but only a message says that this is what happened. */
async function pubSub(name: string, holder: Client, other: Client): Promise<Verdict> {
  const hold = await holder.getLock(name).lock({ wait: 0, lease: LEASE });
  try {
    const told = once(hold.signal, 'abort').then(() => /forced open/.test(hold.signal.reason.message));
    const start = performance.now();
    await other.getLock(name).forceUnlock();
    if (await Promise.race([told, sleep(MESSAGE_PATIENCE, false, { ref: false })])) {
      const found = `round trip in ${(performance.now() - start).toFixed(1)} ms`;
      return { status: 'ok', found, meaning: 'Waiters and evicted holders are told at once.' };
    }
    return {
      status: 'warn',
      found: 'no message arrived',
      meaning: 'Locks work, but a hand-off can take a second, and an evicted holder is told late.',
      fix: 'Grant +subscribe +publish (on Cluster also +ssubscribe +spublish), and check that no proxy drops pub/sub.',
    };
  } finally {
    await hold.release().catch(() => {});
  }
}

async function latency(name: string, holder: Client): Promise<Verdict> {
  const lock = holder.getFairLock(name);
  const times: number[] = [];
  while (times.length < SAMPLES) {
    const start = performance.now();
    await lock.withLock(() => {}, { wait: 0, lease: LEASE });
    times.push(performance.now() - start);
  }
  const median = times.sort((one, other) => one - other)[SAMPLES >> 1] ?? 0;
  const found = `${median.toFixed(1)} ms to lock and unlock (median of ${SAMPLES})`;
  const meaning = 'Each use of a free lock costs this much.';
  if (median <= SLOW) return { status: 'ok', found, meaning };
  return { status: 'warn', found, meaning, fix: 'Run nearer to Redis and its replicas, and look at its SLOWLOG.' };
}
