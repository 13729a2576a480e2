-- Gives a way to make a verb that acts once for each id, however often it is sent.

local hash = require('redis.hash')
local memory = require('redis.memory')

local once = {}

-- `act` takes the command and returns the reply. A repeat gets the same reply, unless that was `late`.
function once.verb(act)
  return function(id, command)
    local known = hash.get(id)
    if known then return known.reply end
    local reply = act(command)
    if reply ~= 'late' then memory.remember(id, reply) end
    return reply
  end
end

return once
