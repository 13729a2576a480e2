-- The clients with requests in this lock: whether they are alive, and how to reach them.

-- A waiting client checks in every second; after this much silence its waiters lapse.
local LAPSE = 5000

local ownInbox = string.match(card, '^%S+')
local letters, gone = {}, {}

local function clientField(id)
  return '@' .. string.match(id, '^[^:]*')
end

local function inboxOf(client)
  return string.match(client.card, '^%S+')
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
local function subscriberIsGone(inbox)
  if gone[inbox] == nil then gone[inbox] = redis.pcall('PUBSUB', 'NUMSUB', caller.channelPrefix .. inbox)[2] == 0 end
  return gone[inbox]
end

local function isDead(id)
  local client = get(clientField(id))
  local inbox = inboxOf(client)
  if inbox == ownInbox then return false end
  return client.seen + LAPSE < now or (client.listening and subscriberIsGone(inbox))
end

local function tell(id, message)
  local inbox = inboxOf(get(clientField(id)))
  local lines = letters[inbox] or {}
  letters[inbox], lines[#lines + 1] = lines, message
end

-- Only once the hash is written. The caller's own messages ride on the reply.
local function sendLetters(ownMessages)
  for inbox, lines in pairs(letters) do
    local letter = table.concat(lines, '\n')
    if inbox == ownInbox then
      ownMessages[#ownMessages + 1] = letter
    else
      redis.pcall('PUBLISH', caller.channelPrefix .. inbox, letter)
    end
  end
end
