-- Gives the verbs of a condition, which is a further list of requests. A signal moves them from there to the queue.

local budget = require('redis.budget')
local call = require('redis.call')
local clients = require('redis.clients')
local format = require('redis.format')
local hash = require('redis.hash')
local holders = require('redis.holders')
local kinds = require('redis.kinds')
local lists = require('redis.lists')
local memory = require('redis.memory')
local once = require('redis.once')
local queue = require('redis.queue')
local verbs = require('redis.verbs')

local conditions = {}

-- Removes the dead requests at the head of a list, so that it does not grow where nobody signals.
local function removeDead(list)
  local step = 0
  for id, request in lists.each(list) do
    step = step + 1
    if not budget.allows(step) or not clients.isDead(id) then return end
    holders.remove(id, request)
  end
end

local function moveToQueue(id, request)
  lists.unlink(id, request)
  request.since = call.now
  lists.append(format.QUEUE, id, request)
end

-- Joins a condition's list. The request's later check-ins are acquires. So if Redis has forgotten it, it joins
-- the queue and wakes, rather than miss a signal.
-- The replies are those of acquire.
function conditions.park(id, command)
  if not holders.resolve(id) and not (command.owner and memory.wasWithdrawn(id)) then
    local clash = kinds.claim(command)
    if clash then return clash end
    local list = format.CONDITION .. command.condition
    removeDead(list)
    queue.add(list, id, command)
  end
  return verbs.acquire(id, command)
end

-- Moves a parked request to the queue, because its wait has timed out or was aborted.
-- ok | gone, if a signal came first
function conditions.wake(id, command)
  local request = holders.resolve(id) and hash.get(id)
  if request and request.list == format.CONDITION .. command.condition then
    request.unsignalled = true
    moveToQueue(id, request)
  end
  clients.checkIn(id)
  queue.grant()
  return request and not request.unsignalled and request.list ~= format.MEMORY and 'gone' or 'ok'
end

-- Moves the first live request to the queue, or with `command.all` every one.
-- ok | late, if the call's budget ran out: the repeat goes on from there
conditions.signal = once.verb(function(command)
  local reply, step = 'ok', 0
  for id, request in lists.each(format.CONDITION .. command.condition) do
    step = step + 1
    if not budget.allows(step) then
      reply = 'late'
      break
    elseif clients.isDead(id) then
      holders.remove(id, request)
    else
      moveToQueue(id, request)
      if not command.all then break end
    end
  end
  queue.grant()
  return reply
end)

return conditions
