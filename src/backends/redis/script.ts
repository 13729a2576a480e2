import { createHash } from 'node:crypto';
import javaHolders from '../redisson/lua/holders.lua';
import hooks from '../redisson/lua/hooks.lua';
import ledger from '../redisson/lua/ledger.lua';
import signals from '../redisson/lua/signals.lua';
import turns from '../redisson/lua/turns.lua';
import batch from './lua/batch.lua';
import call from './lua/call.lua';
import clients from './lua/clients.lua';
import conditions from './lua/conditions.lua';
import evict from './lua/evict.lua';
import hash from './lua/hash.lua';
import holders from './lua/holders.lua';
import inspect from './lua/inspect.lua';
import kinds from './lua/kinds.lua';
import latch from './lua/latch.lua';
import lists from './lua/lists.lua';
import lock from './lua/lock.lua';
import memory from './lua/memory.lua';
import once from './lua/once.lua';
import owners from './lua/owners.lua';
import perform from './lua/perform.lua';
import queue from './lua/queue.lua';
import server from './lua/server.lua';
import shortcuts from './lua/shortcuts.lua';
import spin from './lua/spin.lua';
import survey from './lua/survey.lua';
import verbs from './lua/verbs.lua';

export interface Script {
  readonly text: string;
  readonly sha: string;
}

/**
 * Each part sees the locals of the parts before it. Lua makes every closure anew on each call, so what a call
 * may not need waits inside a function.
 */
function assemble(uncontended: string, overrides: readonly string[], rarerOverrides: readonly string[]): Script {
  const rarerVerbs = [once, evict, latch, conditions, survey, inspect, ...rarerOverrides];
  const commonVerbs = [hash, lists, memory, clients, owners, holders, kinds, queue, verbs];
  const queueParts = [
    ...commonVerbs,
    lock,
    ...overrides,
    deferred('addRarerVerbs', rarerVerbs),
    'return open, run, save',
  ];
  const general = [spin, server, deferred('buildQueue', queueParts), perform];
  const text = [call, uncontended, deferred('buildGeneralPath', general), batch].join('\n');
  return { text, sha: createHash('sha1').update(text).digest('hex') };
}

/** Assigns to a local that call.lua declares. */
function deferred(name: string, parts: readonly string[]): string {
  return [`function ${name}()`, ...parts, 'end'].join('\n');
}

export function ownScript(): Script {
  return assemble(shortcuts, [], []);
}

/** Every operation has to look at Java's hash, so there is no shortcut. */
export function redissonScript(): Script {
  return assemble('local function tryShortcut() end', [ledger, signals, turns, hooks], [javaHolders]);
}
