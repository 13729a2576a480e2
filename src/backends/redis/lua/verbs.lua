-- Gives the three common verbs. A verb takes a request's id and the command, and returns one line of the reply.
-- Every verb may run twice, late or out of order.

local budget = require('redis.budget')
local clients = require('redis.clients')
local format = require('redis.format')
local hash = require('redis.hash')
local holders = require('redis.holders')
local kinds = require('redis.kinds')
local lists = require('redis.lists')
local memory = require('redis.memory')
local owners = require('redis.owners')
local queue = require('redis.queue')

local verbs = {}

local function withToken(outcome, holder)
  return holder.token and string.format('%s %d', outcome, holder.token) or outcome
end

-- Joins the queue, or reports on a request that already has. A waiter checks in by repeating it.
-- granted [token] | queued <ms to next expiry> <id ahead>   the request is new
-- found [token]   | waiting <ms to next expiry>             it was known
-- refused                                                   `command.last` and not granted: it has left the queue
-- late                                                      `command.last`, and undecided for lack of budget
function verbs.acquire(id, command)
  local known = holders.resolve(id)
  if known and known.list == format.MEMORY then return known.reply end
  if command.owner and memory.wasWithdrawn(id) then return 'refused' end
  local clash = not known and kinds.claim(command)
  if clash then return clash end
  clients.checkIn(id)
  local request = known or queue.add(format.QUEUE, id, command)
  queue.grant(id)
  if command.owner then
    if hash.get(id).list == format.QUEUE then queue.admitOwner(id, request) end
    request = holders.resolve(id)
  end
  if request.list == format.HOLDERS then
    holders.renew(id, command.lease, command.fenced)
    return withToken(known and 'found' or 'granted', request)
  end
  if command.last then
    local undecided = budget.unfinished
    -- A request that has waited keeps its place until it is decided.
    if undecided and known then return 'late' end
    holders.remove(id, request)
    queue.grant()
    return undecided and 'late' or 'refused'
  end
  if known then
    local wait = request.list == format.QUEUE and holders.untilNextExpiry() or format.WAITER_TIMEOUT
    return string.format('waiting %d', wait)
  end
  local ahead = request.prev
  if lists.first(format.QUEUE) == id then ahead = lists.last(format.HOLDERS) end
  return string.format('queued %d %s', holders.untilNextExpiry(), ahead or '')
end

-- Lengthens a hold. With `command.announce` it comes from the named owner in another client, so the requests that
-- have the hold are told.
-- ok [token] | gone
function verbs.renew(id, command)
  local request, holderId = holders.resolve(id)
  local held = request and request.list == format.HOLDERS
  if held then
    holders.renew(id, command.lease, command.fenced)
    if command.announce then
      owners.notify('extended', holderId, string.format('%d', command.lease))
    else
      clients.checkIn(id)
    end
    if command.downgrade then holders.downgrade(id) end
  end
  queue.grant()
  return held and withToken('ok', request) or 'gone'
end

-- Ends a hold or a wait. A hold that other requests share stays, unless `command.forAll`.
-- With `command.bury` a copy of the acquire may still be on its way, so the id is remembered and that copy refused.
-- ok | gone
function verbs.release(id, command)
  local request, holderId = holders.resolve(id)
  if request and request.list == format.MEMORY then return 'gone' end
  if request and request.sharers and not command.forAll then
    if holderId == id then
      hash.edit(id).withdrawn = true
      if command.bury and not memory.wasWithdrawn(id) then memory.remember(format.WITHDRAWN .. id, 'refused') end
      return 'ok'
    end
    owners.unshare(id, holderId)
    if request.withdrawn and not request.sharers then holders.remove(holderId, request) end
  elseif request then
    if request.sharers then owners.notify('evicted', holderId) end
    holders.remove(holderId, request)
  end
  if command.bury then memory.remember(id, 'refused') end
  queue.grant()
  return request and 'ok' or 'gone'
end

return verbs
