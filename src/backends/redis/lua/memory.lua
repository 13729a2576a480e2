-- Gives the list of ids that must not run again, each with the reply for a repeat.
-- A call is void after `voidAfter`, so an id only has to outlast the copies that are still on their way.

local budget = require('redis.budget')
local call = require('redis.call')
local caller = require('redis.caller')
local format = require('redis.format')
local hash = require('redis.hash')
local lists = require('redis.lists')

local memory = {}

-- The key's TTL follows the last id. Clients differ in their timeouts, so no id may expire before the one ahead of it.
function memory.remember(id, reply)
  local last = lists.last(format.MEMORY)
  local expiry = math.max(call.voidAfter + caller.settings.commandTimeout, last and hash.get(last).expiry or 0)
  lists.append(format.MEMORY, id, { reply = reply, expiry = expiry })
end

-- Whether a named owner's request was withdrawn, with `bury`, while its sharers kept the hold.
function memory.wasWithdrawn(id)
  return hash.get(format.WITHDRAWN .. id) ~= false
end

-- What the call cannot afford is left to later calls, or expires with the key.
function memory.forgetExpired()
  local step = 0
  for id, record in lists.each(format.MEMORY) do
    step = step + 1
    if record.expiry >= call.now or not budget.allows(step) then return end
    lists.unlink(id, record)
    hash.put(id, false)
  end
end

return memory
