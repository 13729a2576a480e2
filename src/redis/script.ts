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
import server from './lua/server.lua';
import shortcuts from './lua/shortcuts.lua';
import spin from './lua/spin.lua';
import survey from './lua/survey.lua';
import verbs from './lua/verbs.lua';

// Lua makes every closure anew on each call, so all that the uncontended path does not use waits in a function.
const buildVerbs = [
  'local function buildVerbs()',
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
  perform,
  'end',
];

/** The one script. Each part sees the locals of the parts before it. */
export const SCRIPT = [call, shortcuts, ...buildVerbs, batch].join('\n');
export const SCRIPT_SHA = createHash('sha1').update(SCRIPT).digest('hex');
