// What `doctor` makes of a server's settings.
import type { ServerInfo } from '../index.js';
import type { Finding } from './finding.js';
import { plural } from './text.js';

type Verdict = Omit<Finding, 'check'>;

const NO_INFO: Finding = {
  check: 'settings',
  status: 'warn',
  found: 'this user may not run INFO',
  meaning: 'Locks work, but the version, eviction policy and persistence could not be checked.',
  fix: 'Grant +info, or run baton doctor as a user who has it.',
};

export function checkServer(server: ServerInfo): Finding[] {
  const isTold = server.version !== undefined;
  const judges = isTold ? { version, eviction, persistence, replicas } : { replicas };
  const findings = Object.entries(judges).map(([check, judge]) => ({ check, ...judge(server) }));
  return [...(isTold ? [] : [NO_INFO]), ...findings].map((finding) => ({ ...finding, server: server.address }));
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
  const risk =
    'Baton refuses new locks above 90 % of that limit, but a burst of writes can evict a held lock before that is seen.';
  return {
    status: maxMemory && evictionPolicy ? 'fail' : 'warn',
    found,
    meaning: evictionPolicy
      ? `${maxMemory ? 'It has a' : 'It may be given a'} maxmemory. ${risk}`
      : 'It does not say whether it can evict a held lock.',
    fix: 'Set maxmemory-policy to noeviction, or keep locks on a server that is not a cache.',
  };
}

function persistence({ appendOnly, appendFsync }: ServerInfo): Verdict {
  const setting = appendOnly ? `yes, appendfsync ${appendFsync ?? 'unknown'}` : appendOnly === false ? 'no' : 'unknown';
  const found = `appendonly ${setting}`;
  if (appendFsync === 'always') return { status: 'ok', found, meaning: 'Holders outlive a restart.' };
  return {
    status: 'warn',
    found,
    meaning: 'If it restarts as primary, it may forget its holders. One that cannot reach it then is not told in time.',
    fix: 'Set appendonly yes and appendfsync always; or, after a crash, fail over or stay down for the longest lease.',
  };
}

function replicas({ replicas: count, confirmations, canConfirm, hasQuorum }: ServerInfo): Verdict {
  const listed = count === undefined ? 'replicas not listed' : plural(count, 'replica');
  const found = `${listed}, ${canConfirm ? `${confirmations} must confirm each grant` : 'WAIT refused'}`;
  const warn = (meaning: string, fix: string): Verdict => ({ status: 'warn', found, meaning, fix });
  const risk = 'can forget a grant, and so make two holders.';
  if (!canConfirm)
    return warn(`A failover ${risk}`, 'Allow WAIT, or check fencing tokens in the store that locks guard.');
  if (hasQuorum === false) {
    const meaning =
      'No majority of the Sentinels or nodes vouches for it. It cannot fail over, and a lost replica would stop locks.';
    return warn(meaning, 'Bring them back, or let the failover that is under way end.');
  }
  if (count === undefined && confirmations === 0) {
    return warn(
      `WAIT finds none. A failover to a replica that it cannot see ${risk}`,
      'Ask the host whether it has any.',
    );
  }
  if (confirmations > (count ?? confirmations)) {
    const fix = 'Bring the missing replicas back, or wait until Baton stops counting them.';
    return { status: 'fail', found, meaning: 'No lock can be granted or renewed for now.', fix };
  }
  if (confirmations < (count ?? 0)) {
    return warn(`A failover to one that is not in step ${risk}`, 'Let the replicas catch up, and check again.');
  }
  if (count === 0)
    return { status: 'ok', found: 'none', meaning: 'It has none to fail over to, so locks stop while it is down.' };
  return { status: 'ok', found, meaning: 'A grant survives a failover to any of those.' };
}
