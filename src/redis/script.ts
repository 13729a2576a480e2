import { createHash } from 'node:crypto';
import batch from './lua/batch.lua';
import call from './lua/call.lua';
import clients from './lua/clients.lua';
import conditions from './lua/conditions.lua';
import hash from './lua/hash.lua';
import holders from './lua/holders.lua';
import inspect from './lua/inspect.lua';
import kinds from './lua/kinds.lua';
import latch from './lua/latch.lua';
import lists from './lua/lists.lua';
import lock from './lua/lock.lua';
import memory from './lua/memory.lua';
import owners from './lua/owners.lua';
import perform from './lua/perform.lua';
import queue from './lua/queue.lua';
import javaHolders from './lua/redisson/holders.lua';
import hooks from './lua/redisson/hooks.lua';
import ledger from './lua/redisson/ledger.lua';
import signals from './lua/redisson/signals.lua';
import turns from './lua/redisson/turns.lua';
import server from './lua/server.lua';
import shortcuts from './lua/shortcuts.lua';
import spin from './lua/spin.lua';
import survey from './lua/survey.lua';
import verbs from './lua/verbs.lua';

export interface Script {
  readonly text: string;
  readonly sha: string;
}

const ENGINE = [
  hash,
  lists,
  memory,
  clients,
  owners,
  holders,
  kinds,
  queue,
  verbs,
  latch,
  conditions,
  spin,
  survey,
  inspect,
  server,
  lock,
];

/** Each part sees the locals of the parts before it. */
function assemble(uncontended: string, parts: readonly string[]): Script {
  // Lua makes every closure anew on each call, so all that the uncontended path does not use waits in a function.
  const text = [call, uncontended, 'local function buildVerbs()', ...parts, perform, 'end', batch].join('\n');
  return { text, sha: createHash('sha1').update(text).digest('hex') };
}

export function ownScript(): Script {
  return assemble(shortcuts, ENGINE);
}

/** Every operation has to look at Java's hash, so there is no shortcut. */
export function redissonScript(): Script {
  return assemble('local function tryShortcut() end', [...ENGINE, ledger, signals, turns, hooks, javaHolders]);
}
