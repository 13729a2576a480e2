-- Gives the clients that have requests in this lock: whether they are alive, and how to reach them.
-- Each `id` here is a request's, which starts with its client's id. A record's `card` is the client info.

local call = require('redis.call')
local caller = require('redis.caller')
local format = require('redis.format')
local hash = require('redis.hash')

local clients = {}

-- By client info, so that Redis is asked about each subscriber once per call.
local unsubscribed = {}

function clients.fieldOf(id)
  return '@' .. string.match(id, '^[^:]*')
end

-- Returns the client's id, which names its channel, and the hash tag of its sharded channel or else ''.
function clients.parseInfo(clientInfo)
  return string.match(clientInfo, '^([^ {]+)(%S*)')
end

-- Notes that the caller, whose request this is, is still alive.
function clients.checkIn(id)
  local field = clients.fieldOf(id)
  if not hash.get(field) then return end
  local client = hash.edit(field)
  client.card, client.seen, client.listening = call.clientInfo, call.now, caller.settings.listening
end

function clients.addRequest(id, clientInfo)
  local field = clients.fieldOf(id)
  local client = hash.put(field, hash.get(field) or { card = clientInfo, seen = call.now, requests = 0 })
  client.requests = client.requests + 1
end

function clients.removeRequest(id)
  local field = clients.fieldOf(id)
  local client = hash.edit(field)
  client.requests = client.requests - 1
  if client.requests == 0 then hash.put(field, false) end
end

-- PUBLISH's own count would include pattern subscribers. If Redis refuses to say, the subscriber counts as there.
-- So it does if the script may not publish, since such a server may keep its subscribers out of the script's sight.
local function hasNoSubscriber(channel, tag)
  if tag == '' then
    return redis.pcall('PUBSUB', 'NUMSUB', channel)[2] == 0 and type(redis.pcall('PUBLISH', channel, '')) == 'number'
  end
  -- SPUBLISH fails if the channel is on another node, as it is after this lock's slot has moved.
  local sharded = channel .. tag
  return redis.pcall('PUBSUB', 'SHARDNUMSUB', sharded)[2] == 0 and redis.pcall('SPUBLISH', sharded, '') == 0
end

-- Whether the request's client has been silent for too long, or was subscribed and no longer is.
function clients.isDead(id)
  local client = hash.get(clients.fieldOf(id))
  local clientId, tag = clients.parseInfo(client.card)
  if clientId == caller.id then return false end
  if client.seen + format.WAITER_TIMEOUT < call.now then return true end
  if not client.listening then return false end
  if unsubscribed[client.card] == nil then
    unsubscribed[client.card] = hasNoSubscriber(caller.settings.channelPrefix .. clientId, tag)
  end
  return unsubscribed[client.card]
end

return clients
