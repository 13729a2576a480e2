-- Opens a lock, runs verbs on it and saves it.

-- How long the last token is kept once the clock has passed it.
local TOKEN_MEMORY = 3600000
-- A latch waits to be counted down, so its key stays as long as any lease can: ten years.
local LATCH_LIFE = 315360000000

local existed, written, formerHead, formerEarliest

-- Raises if the key holds anything else.
local function adoptSoleHolder(size)
  local sole = size == 1 and redis.call('HGETALL', key)
  local id = sole and string.match(sole[1], '^' .. SOLE .. '(.*)')
  local seconds, micros, json, holderCard = string.match(id and sole[2] or '', '^(%d+) (%d+) ([^\n]*)\n(.*)')
  if not json then error('WRONGTYPE', 0) end
  local ask = cjson.decode(json)
  local holder = { weight = ask.weight or WHOLE, owner = ask.owner }
  clashWith(ask)
  -- Before Redis 7.2 a TTL runs on during a script. Reading the clock after it errs towards a later expiry.
  local ttl, clock = redis.call('PTTL', key), redis.call('TIME')
  addHolder(id, holder, ttl + clock[1] * 1000 + math.floor(clock[2] / 1000))
  holder.since = seconds * 1000 + math.floor(micros / 1000)
  enrol(id, holderCard)
  put(sole[1], false)
end

local function open(lockKey, id)
  key, records, changed, letters, written = lockKey, {}, {}, {}, false
  local client = clientField(id)
  local packedState, packedRequest, packedClient = unpack(redis.call('HMGET', key, STATE, id, client))
  local size = not packedState and redis.call('HLEN', key)
  existed = size ~= 0
  state = packedState and cmsgpack.unpack(packedState) or { capacity = WHOLE, used = 0, lists = {} }
  if type(state) ~= 'table' or not state.lists then error('WRONGTYPE', 0) end
  records[id] = packedRequest and cmsgpack.unpack(packedRequest)
  records[client] = packedClient and cmsgpack.unpack(packedClient)
  if size and size > 0 then adoptSoleHolder(size) end
  formerHead, formerEarliest = first(QUEUE), state.earliest
end

local function run(id, ask)
  local verb = ask.verb
  if not verbs[verb] then addRarerVerbs() end
  if verb ~= 'survey' and verb ~= 'inspect' then
    written = true
    dropLapsedHolders()
  end
  return verbs[verb](id, ask)
end

-- The key lasts as long as anything in it matters.
local function timeToLive()
  if state.count then return LATCH_LIFE end
  local longest = state.token and math.max(math.floor(state.token / 1000) + TOKEN_MEMORY - now, 0) or 0
  for list, ends in pairs(state.lists) do
    local needed = LAPSE
    if list == HOLDERS then needed = state.latest - now + 1 end
    if list == MEMORY then needed = get(ends[2]).expiry - now + 1 end
    longest = math.max(longest, needed)
  end
  return longest
end

local function save(ownMessages)
  if not written then return end
  forgetOldIds()
  warnHeadOfExpiry(formerHead, formerEarliest)
  local ttl = timeToLive()
  -- A server that is out of memory lets a script go on once it has written, and PEXPIRE is always allowed.
  -- So a lock that exists can still be renewed and released there.
  -- A TTL that runs out while PEXPIRE sets it deletes the key, which the writes would then remake in part.
  local safeTtl = ttl > 0 and math.max(ttl, LAPSE) or 0
  if existed then redis.call('PEXPIRE', key, safeTtl) end
  if ttl > 0 then
    writeRecords()
    if not existed or ttl < safeTtl then redis.call('PEXPIRE', key, ttl) end
  end
  sendLetters(ownMessages)
end
