-- Gives the list of ids that must not run again, each with the reply for a repeat.
-- A call is void after `voidAfter`, so an id only has to outlast the copies that are still on their way.

local call = require('redis.call')
local caller = require('redis.caller')
local format = require('redis.format')
local hash = require('redis.hash')
local lists = require('redis.lists')

local memory = {}

function memory.remember(id, reply)
  lists.append(format.MEMORY, id, { reply = reply, expiry = call.voidAfter + caller.settings.commandTimeout })
end

function memory.forgetExpired()
  for id, record in lists.each(format.MEMORY) do
    if record.expiry >= call.now then return end
    lists.unlink(id, record)
    hash.put(id, false)
  end
end

return memory
