-- Gives the verbs that end or notice holds from outside, rather than for one of the caller's own requests.

local foreign = require('foreign')
local format = require('redis.format')
local holders = require('redis.holders')
local owners = require('redis.owners')
local queue = require('redis.queue')

local outside = {}

local function evictOwn(id)
  local request, holderId = holders.resolve(id)
  if not request or request.list ~= format.HOLDERS then return 'gone' end
  owners.notify('evicted', holderId)
  holders.remove(holderId, request)
  return 'ok'
end

-- Ends the hold that has this id, and tells its client.
-- ok | gone
function outside.evict(id)
  local reply = foreign.evict(id) or evictOwn(id)
  queue.grant()
  return reply
end

-- Grants what has become free since another library released the lock.
-- ok
function outside.nudge(id, command)
  foreign.nudge(id, command)
  queue.grant()
  return 'ok'
end

return outside
