// What `doctor` makes of a server's settings.
import type { ServerInfo } from '../index.js';
import type { Finding } from './finding.js';
import { plural } from './text.js';

type Verdict = Omit<Finding, 'check'>;

const NO_INFO: Finding = {
  check: 'settings',
  status: 'warn',
  found: 'this user may not run INFO',
  meaning: 'Locks work, but the version, eviction policy, persistence and replicas could not be checked.',
  fix: 'Grant +info, or run baton doctor as a user who has it.',
};

export function checkServer(server: ServerInfo): Finding[] {
  if (server.version === undefined) return [{ ...NO_INFO, server: server.address }];
  return Object.entries({ version, eviction, persistence, replicas }).map(([check, judge]) => ({
    check,
    server: server.address,
    ...judge(server),
  }));
}

function version({ product, version = '' }: ServerInfo): Verdict {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  const found = `${product} ${version}`;
  if (major > 6 || (major === 6 && minor >= 2)) return { status: 'ok', found, meaning: 'Baton supports it.' };
  return { status: 'fail', found, meaning: 'Baton does not support it.', fix: 'Upgrade to Redis 6.2+ or Valkey.' };
}

function eviction({ evictionPolicy, maxMemory }: ServerInfo): Verdict {
  const found = `maxmemory-policy ${evictionPolicy ?? 'unknown'}`;
  if (evictionPolicy === 'noeviction') return { status: 'ok', found, meaning: 'A held lock is never evicted.' };
  const when = maxMemory ? 'When memory is full' : 'Once a maxmemory is set and reached';
  return {
    status: maxMemory && evictionPolicy ? 'fail' : 'warn',
    found,
    meaning: `${when}, Redis can evict a held lock and grant it to a second holder.`,
    fix: 'Set maxmemory-policy to noeviction, or keep locks on a server that is not a cache.',
  };
}

function persistence({ appendOnly }: ServerInfo): Verdict {
  if (appendOnly) {
    const meaning = 'Holders outlive a restart, provided that appendfsync is always, which this check cannot see.';
    return { status: 'ok', found: 'appendonly yes', meaning };
  }
  return {
    status: 'warn',
    found: 'appendonly no',
    meaning: 'If it restarts as primary, it forgets its holders and grants their locks again.',
    fix: 'Set appendonly yes and appendfsync always; or, after a crash, fail over or stay down for the longest lease.',
  };
}

function replicas({ replicas: count = 0, confirmations }: ServerInfo): Verdict {
  const found = `${plural(count, 'replica')}, ${confirmations} must confirm each grant`;
  const warn = (meaning: string, fix: string): Verdict => ({ status: 'warn', found, meaning, fix });
  if (confirmations > count) {
    const fix = 'Bring the missing replicas back. Baton stops counting them after a minute.';
    return { status: 'fail', found, meaning: 'No lock can be granted or renewed.', fix };
  }
  if (count === 0) {
    return { status: 'ok', found: 'none', meaning: 'No failover can lose a lock; locks stop while it is down.' };
  }
  if (confirmations === 0) {
    return warn('A failover can forget a grant, and so make two holders.', 'Grant +wait, and let the replicas sync.');
  }
  if (count === 1) {
    return warn('Grants are safe in a failover, but losing the replica stops locks for a minute.', 'Add a replica.');
  }
  return { status: 'ok', found, meaning: 'A grant survives a failover to the most up-to-date replica.' };
}
