-- Opens a lock, runs verbs on it and saves it.

-- How long the last token is kept once the clock has passed it.
local TOKEN_MEMORY = 3600000
-- A latch waits to be counted down, so its key stays as long as any lease can: ten years.
local LATCH_LIFE = 315360000000

local existed, written, formerHead, formerEarliest

local function adoptSoleHolder(id, terms, holderCard)
  local seconds, micros, json = string.match(terms, '^(%d+) (%d+) (.*)')
  local ask = cjson.decode(json)
  local holder = { weight = ask.weight or WHOLE }
  clashWith(ask)
  -- Before Redis 7.2 a TTL runs on during a script. Reading the clock after it errs towards a later expiry.
  local ttl, clock = redis.call('PTTL', key), redis.call('TIME')
  addHolder(id, holder, ttl + clock[1] * 1000 + math.floor(clock[2] / 1000))
  holder.since = seconds * 1000 + math.floor(micros / 1000)
  enrol(id, holderCard)
  put(SOLE_ID, false)
  put(SOLE_TERMS, false)
  put(SOLE_CARD, false)
end

local function open(lockKey, id)
  key, records, changed, letters, written = lockKey, {}, {}, {}, false
  local client = clientField(id)
  local packedState, soleId, soleTerms, soleCard, packedRequest, packedClient =
    unpack(redis.call('HMGET', key, STATE, SOLE_ID, SOLE_TERMS, SOLE_CARD, id, client))
  existed = packedState or soleId
  if not existed and redis.call('EXISTS', key) == 1 then error('WRONGTYPE', 0) end
  state = packedState and cmsgpack.unpack(packedState) or { capacity = WHOLE, used = 0, lists = {} }
  records[id] = packedRequest and cmsgpack.unpack(packedRequest)
  records[client] = packedClient and cmsgpack.unpack(packedClient)
  if soleId then adoptSoleHolder(soleId, soleTerms, soleCard) end
  formerHead, formerEarliest = first(QUEUE), state.earliest
end

local function run(id, ask)
  if ask.verb == 'survey' then return survey(ask) end
  if ask.verb == 'inspect' then return inspect() end
  written = true
  dropLapsedHolders()
  return verbs[ask.verb](id, ask)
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
  if existed then redis.call('PEXPIRE', key, ttl) end
  if ttl > 0 then
    writeRecords()
    if not existed then redis.call('PEXPIRE', key, ttl) end
  end
  sendLetters(ownMessages)
end
