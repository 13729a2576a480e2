// What a long run must have met at least once. Otherwise a workload or a check has stopped doing its job.

const each = (group, names) => names.split(', ').map((name) => `${group}: ${name}`);

export const EXPECTED = [
  ...each('grant', 'plain, fair, fenced, read, write, named owner, multi, spin, RedLock, permits, latch'),
  ...each('step', 're-entry, downgrade, forceUnlock, extend elsewhere, unlock elsewhere'),
  ...each('step', 'woken by a signal, woken by a timeout'),
  ...each('fault', 'slow call, slow reply, lost call, lost reply, late copy, swallowed call'),
  ...each('fault', 'lost message, late message, repeated message, lost subscription'),
  ...each('fault', 'pause, disconnect, close, crash'),
  ...each('error', 'AbortError, LockTimeoutError, LockLostError, ConnectionError, ClientClosedError'),
  ...each('check', 'exclusion, fencing, order, delay, late copy'),
];
