import type { LockSpec } from './backend.js';

/** The spec of a plain exclusive lock, or of one that differs from that by `traits`. All have one shape. */
export function specOf(name: string, traits: Partial<LockSpec> = {}): LockSpec {
  const { kind = 'lock', weight, permits, fenced = false, owner, fair = false, readWrite = false } = traits;
  return { name, kind, weight, permits, fenced, owner, fair, readWrite };
}
