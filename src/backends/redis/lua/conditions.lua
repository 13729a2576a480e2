-- Gives the verbs of a condition, which is a further list of requests. A signal moves them from there to the queue.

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

-- Removes the dead requests at the head of a list. Returns the id and record of the first live one.
local function skipDead(list)
  for id, request in lists.each(list) do
    if not clients.isDead(id) then return id, request end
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
  if not hash.get(id) and not (command.owner and memory.wasWithdrawn(id)) then
    local clash = kinds.claim(command)
    if clash then return clash end
    local list = format.CONDITION .. command.condition
    skipDead(list)
    queue.add(list, id, command)
  end
  return verbs.acquire(id, command)
end

-- Moves a parked request to the queue, because its wait has timed out or was aborted.
-- ok | gone, if a signal came first
function conditions.wake(id, command)
  local request = hash.get(id)
  if request and request.list == format.CONDITION .. command.condition then
    request.unsignalled = true
    moveToQueue(id, request)
  end
  clients.checkIn(id)
  queue.grant()
  return request and not request.unsignalled and request.list ~= format.MEMORY and 'gone' or 'ok'
end

-- Moves the first live request to the queue, or with `command.all` every one.
-- ok
conditions.signal = once.verb(function(command)
  repeat
    local id, request = skipDead(format.CONDITION .. command.condition)
    if id then moveToQueue(id, request) end
  until not (id and command.all)
  queue.grant()
  return 'ok'
end)

return conditions
