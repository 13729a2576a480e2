-- Gives the rule that a name is a lock, a semaphore or a latch for as long as it is in use.
-- The kinds differ only in their capacity. A lock's `state.kind` is nil.

local format = require('redis.format')
local hash = require('redis.hash')

local kinds = {}

-- Returns "clash <capacity> <kind>" if the name is in use as something other than what `command` takes it for.
function kinds.clash(command)
  local state = hash.state
  if state.kind == command.kind and state.capacity == (state.count and 0 or command.permits or format.WHOLE) then
    return
  end
  local inUse = state.count ~= nil
  for list in pairs(state.lists) do inUse = inUse or list ~= format.MEMORY end
  if inUse then return string.format('clash %d %s', state.capacity, state.kind or 'lock') end
end

-- Makes the name what `command` takes it for, or returns the clash.
function kinds.claim(command)
  local clash = kinds.clash(command)
  if clash or hash.state.count then return clash end
  hash.state.kind, hash.state.capacity = command.kind, command.permits or format.WHOLE
end

return kinds
