-- The clients with requests in this lock: whether they are alive, and how to reach them.

-- A waiting client checks in every second; after this much silence its waiters lapse.
local LAPSE = 5000

local ownId = string.match(card, '^[^ {]+')
local letters, gone = {}, {}

local function clientField(id)
  return '@' .. string.match(id, '^[^:]*')
end

-- The client's id, which names its channel, and on Cluster the tag of the channel's sharded form.
local function inboxOf(clientCard)
  return string.match(clientCard, '^([^ {]+)(%S*)')
end

local function checkIn(id)
  local field = clientField(id)
  if not get(field) then return end
  local client = edit(field)
  client.card, client.seen, client.listening = card, now, caller.listening
end

local function enrol(id, clientCard)
  local field = clientField(id)
  local client = put(field, get(field) or { card = clientCard, seen = now, requests = 0 })
  client.requests = client.requests + 1
end

local function dismiss(id)
  local field = clientField(id)
  local client = edit(field)
  client.requests = client.requests - 1
  if client.requests == 0 then put(field, false) end
end

-- PUBLISH's own count would include pattern subscribers. Where Redis will not say, the subscriber is there.
local function subscriberIsGone(channel, tag)
  if tag == '' then return redis.pcall('PUBSUB', 'NUMSUB', channel)[2] == 0 end
  -- SPUBLISH fails if the channel is on another node, as it is after this lock's slot has moved.
  return redis.pcall('PUBSUB', 'SHARDNUMSUB', channel .. tag)[2] == 0 and redis.pcall('SPUBLISH', channel .. tag, '') == 0
end

local function isDead(id)
  local client = get(clientField(id))
  local clientId, tag = inboxOf(client.card)
  if clientId == ownId then return false end
  if client.seen + LAPSE < now then return true end
  if not client.listening then return false end
  if gone[client.card] == nil then gone[client.card] = subscriberIsGone(caller.channelPrefix .. clientId, tag) end
  return gone[client.card]
end

local function tell(id, message)
  local recipient = get(clientField(id)).card
  local lines = letters[recipient] or {}
  letters[recipient], lines[#lines + 1] = lines, message
end

-- Only once the hash is written. The caller's own messages ride on the reply.
local function sendLetters(ownMessages)
  for recipient, lines in pairs(letters) do
    local clientId, tag = inboxOf(recipient)
    local channel, letter = caller.channelPrefix .. clientId, table.concat(lines, '\n')
    if clientId == ownId then
      ownMessages[#ownMessages + 1] = letter
    elseif tag == '' or redis.pcall('SPUBLISH', channel .. tag, letter) ~= 1 then
      redis.pcall('PUBLISH', channel, letter)
    end
  end
end
