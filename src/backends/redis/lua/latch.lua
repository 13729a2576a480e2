-- Gives the verb of a latch, which is a lock with no capacity while its count is set. Its waiters queue as readers do.

local format = require('redis.format')
local hash = require('redis.hash')
local kinds = require('redis.kinds')
local lists = require('redis.lists')
local once = require('redis.once')
local queue = require('redis.queue')

local latch = {}

-- A count of nil opens the latch.
local function setCount(count)
  hash.state.count, hash.state.capacity = count, count and 0 or format.WHOLE
  queue.grant()
  return 'ok'
end

-- Those who waited for the last count must all have passed before the latch shuts again.
local function shut(count)
  queue.grant()
  return lists.first(format.QUEUE) and 'late' or setCount(count)
end

-- Sets the count to `command.set`, clears it with `command.clear`, or else counts down.
-- ok | gone, if there was nothing to do | late
latch.count = once.verb(function(command)
  local clash = kinds.claim(command)
  if clash then return clash end
  local count = hash.state.count
  if command.set then return count and 'gone' or shut(command.set) end
  if not count then return 'gone' end
  return setCount(not command.clear and count > 1 and count - 1 or nil)
end)

return latch
