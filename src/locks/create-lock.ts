import type { LockSpec } from '../core/backend.js';
import { specOf } from '../core/spec.js';
import { checkFlag, checkName, checkOptions } from '../support/checks.js';
import type { Context } from './context.js';
import type { LockOptions } from './lock.js';
import { NamedLock } from './named-lock.js';
import { SingleLock } from './single-lock.js';

/** From a factory's arguments to a lock object. `traits` are those of its type. */
export function createLock(
  context: Context,
  name: string,
  given?: LockOptions,
  traits?: Partial<LockSpec>,
): SingleLock {
  const canFence = context.queues && !traits?.fenced;
  const options = checkOptions(given, canFence ? ['reentrant', 'fenced', 'owner'] : ['reentrant', 'owner']);
  const reentrant = checkFlag(options.reentrant, 'reentrant') ?? context.reentrant;
  const fenced = (checkFlag(options.fenced, 'fenced') ?? traits?.fenced) && !traits?.weight;
  const owner = options.owner === undefined ? undefined : checkName(options.owner, 'owner');
  const spec = specOf(checkName(name), { ...traits, fenced, owner });
  return new (owner ? NamedLock : SingleLock)(context, spec, reentrant);
}
