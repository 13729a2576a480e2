-- Gives the grant rule, which is the same for every type of lock: grant from the head of the queue while the head fits.
--
-- Nobody starves: nothing overtakes the head, every holder has an expiry, and a dead head is removed.
-- Readers that stand together in the queue enter together.

local budget = require('redis.budget')
local call = require('redis.call')
local clients = require('redis.clients')
local format = require('redis.format')
local hash = require('redis.hash')
local holders = require('redis.holders')
local lists = require('redis.lists')
local messages = require('redis.messages')
local mode = require('mode')
local owners = require('redis.owners')

local queue = {}

-- An expiry that is fewer ms away than this could pass before the head's next check-in.
local SOON = 2000

-- Adds a new request of the caller's to the queue, or to a condition's list. Returns its record.
function queue.add(list, id, command)
  -- The lease of a grant that is made while the request waits is kept short, in case the waiter has just died.
  local lease = command.pushedLease or command.lease
  local request = { weight = command.weight or format.WHOLE, lease = lease, since = call.now }
  if command.fenced or command.owner then request.fenced, request.owner = command.fenced, command.owner end
  lists.append(list, id, request)
  clients.addRequest(id, call.clientInfo)
  clients.checkIn(id)
  mode.requestAdded(request, command)
  return request
end

-- A named owner does not queue behind itself: it shares the hold that it has, and reads beside its own write.
-- Returns whether the request has left the queue.
function queue.admitOwner(id, request)
  local holderId = owners.find(request.owner, request.weight)
  if holderId and holders.resolve(holderId) then
    lists.unlink(id, request)
    owners.share(id, holderId, call.now + request.lease)
    return true
  end
  local writerId = owners.find(request.owner, format.WHOLE)
  if writerId and holders.resolve(writerId) then
    lists.unlink(id, request)
    holders.add(id, request, call.now + request.lease)
    return true
  end
  return false
end

-- Grants all that can be granted, within the call's budget. The request `repliedId` learns of its grant from its
-- reply, and any other from a message.
function queue.grant(repliedId)
  local state = hash.state
  -- An owner that has just been granted the lock may stand next in the queue too, so a full lock is no reason to stop.
  local grantedOwner
  local step = 0
  while grantedOwner or state.used < state.capacity do
    local id = lists.first(format.QUEUE)
    if not id then return end
    step = step + 1
    if not budget.allows(step) then return budget.setUnfinished(true) end
    local request = hash.get(id)
    -- A latch skips nobody: a waiter that is only cut off must find that it has passed, even if a new count is set.
    if state.kind ~= 'latch' and clients.isDead(id) then
      holders.remove(id, request)
    elseif request.owner and queue.admitOwner(id, request) then
      -- This makes the client check in, and so find its hold.
      if id ~= repliedId then messages.add('expiring', id, '0') end
    elseif state.used + request.weight <= state.capacity and not mode.forbids(request) then
      lists.unlink(id, request)
      holders.add(id, request, call.now + request.lease)
      grantedOwner = request.owner
      if id ~= repliedId then
        local detail = string.format('%d %d %s', request.expiry, request.token or 0, cjson.encode(hash.key))
        messages.add('granted', id, detail)
      end
    else
      return
    end
  end
end

-- Nothing is published when a holder lapses, so the head of the queue is told when to check in.
-- It has been told already if the head and the earliest expiry are still the former ones.
function queue.warnHead(formerHead, formerEarliest)
  local head = lists.first(format.QUEUE)
  if not head or head == formerHead and hash.state.earliest == formerEarliest then return end
  local wait = holders.untilNextExpiry()
  if wait <= SOON then messages.add('expiring', head, string.format('%d', wait)) end
end

return queue
