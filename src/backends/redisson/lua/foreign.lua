-- The interface `foreign` (see redis/lua/no-foreign.lua) for Java's holders.
-- The id of one is "!" plus its field in Java's hash.

local clients = require('redis.clients')
local format = require('redis.format')
local hash = require('redis.hash')
local javaHash = require('redisson.java-hash')
local lists = require('redis.lists')
local signals = require('redisson.signals')
local turns = require('redisson.turns')

local foreign = {}

local function layoutOf(field)
  return not javaHash.mode and 'lock' or string.sub(field, -6) == ':write' and 'write' or 'read'
end

function foreign.holders()
  local entries = {}
  local timeLeft = javaHash.holders and redis.call('PTTL', javaHash.key)
  for field in pairs(javaHash.holders or {}) do
    entries[#entries + 1] = {
      id = '!' .. field,
      -- Client info with pid 0, no host, and a label.
      card = '! 0  Redisson ' .. field,
      weight = layoutOf(field) == 'read' and 1 or nil,
      elapsed = 0,
      timeLeft = timeLeft,
    }
  end
  return entries
end

function foreign.evict(id)
  local field = string.match(id, '^!(.*)')
  if not field then return nil end
  if not (javaHash.holders and javaHash.holders[field]) then return 'gone' end
  if not javaHash.isThread(field) then error('WRONGTYPE', 0) end
  local layout = layoutOf(field)
  javaHash.remove(field)
  if javaHash.holders and layout == 'write' then javaHash.switchToRead() end
  if not javaHash.holders and not hash.state.recorded or layout == 'write' then signals.wakeJava(layout) end
  return 'ok'
end

-- `command.heard` is the number of releases that Java has announced since the caller's last nudge.
function foreign.nudge(id, command)
  if command.heard == 0 then return end
  turns.offerTaken()
  -- Every waiting client hears each release, so only the client at the head of the queue counts them.
  local head = lists.first(format.QUEUE)
  if head and not hash.state.recorded and clients.fieldOf(head) == clients.fieldOf(id) then
    turns.countReleases(command.heard)
  end
end

return foreign
