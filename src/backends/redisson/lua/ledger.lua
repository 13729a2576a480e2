-- Java's hash, which is the authority on who holds the lock. All of Baton's holders stand in it as one owner,
-- `caller.owner`, for as long as the last of them; `state.recorded` is the layout in which they do.

local OWN_FIELDS = { lock = caller.owner, read = caller.owner, write = caller.owner .. ':write' }

-- KEYS lists Baton's keys, and then Java's key for each.
local ledgerKeys = {}
for index = 1, #KEYS / 2 do ledgerKeys[KEYS[index]] = KEYS[#KEYS / 2 + index] end

-- Redisson's default lease.
local JAVA_LEASE = 30000
-- Before Redis 7.2 a TTL runs on during a script.
local CLOCK_TICKS = 5

-- `java` maps the fields of Java's holders to their counts, and is nil if there are none.
local ledger, tagged, ledgerMode, ledgerTtl, java

-- An application's counters can have a lock's shape, but hardly a UUID and a thread's number for a field.
local function isThread(field)
  return string.find(field, '^%x+%-%x+%-%x+%-%x+%-%x+:%d') ~= nil
end

-- Returns whether Baton's holders are still in it. Raises unless the key is missing or has a lock's shape.
local function readLedger()
  ledger = ledgerKeys[key]
  tagged = string.find(ledger, '{', 1, true) and ledger or '{' .. ledger .. '}'
  ledgerMode, ledgerTtl, java = nil, redis.call('PTTL', ledger), nil
  if ledgerTtl == -2 then return false end
  local size = redis.call('HLEN', ledger)
  ledgerMode = size > 1 and redis.call('HGET', ledger, 'mode') or nil
  if ledgerTtl == -1 or size > 1 and ledgerMode ~= 'read' and ledgerMode ~= 'write' then error('WRONGTYPE', 0) end
  local entries, found = redis.call('HGETALL', ledger), false
  for at = 1, #entries, 2 do
    local field, count = entries[at], entries[at + 1]
    if field == OWN_FIELDS[state.recorded] then
      found = true
    elseif string.find(field, ':', 1, true) and string.find(count, '^[1-9]%d*$') then
      java = java or {}
      java[field] = count + 0
    elseif field ~= 'mode' or not ledgerMode then
      error('WRONGTYPE', 0)
    end
  end
  return found
end

-- A reader's lease is the TTL of its markers. Java takes one without any for dead.
local function markerOf(owner, number)
  return string.format('%s:%s:rwlock_timeout:%d', tagged, owner, number)
end

-- Redisson 3.52 renews the hash of a live reader but not always its markers. So an expiry that Baton did not set
-- is kept for readers without one.
local function noteJavasExpiry()
  local expiry = now + ledgerTtl
  if state.recorded and math.abs(expiry - state.ledgerExpiry) <= CLOCK_TICKS then return end
  state.javaUntil = math.min(expiry, now + JAVA_LEASE)
end

-- How long Java's readers need the hash, and the field of one that has no marker.
local function surveyJavaReaders()
  local longest, unmarked = 0, nil
  for reader, count in pairs(java or {}) do
    local lease = -1
    for number = 1, count do lease = math.max(lease, redis.call('PTTL', markerOf(reader, number))) end
    if lease < 0 then lease, unmarked = (state.javaUntil or now) - now, reader end
    longest = math.max(longest, lease)
  end
  return longest, unmarked
end

local function ourTimeLeft()
  return state.used > 0 and math.max(state.latest - now + 1, 1) or 0
end

-- Takes a field out, and leaves the hash to those who remain.
local function strikeOut(field)
  redis.call('HDEL', ledger, field)
  if java then java[field] = nil end
  if java and not next(java) then java = nil end
  if ledgerMode == 'read' then
    redis.call('DEL', markerOf(field, 1))
    local ours = state.recorded and field ~= caller.owner and ourTimeLeft() or 0
    redis.call('PEXPIRE', ledger, math.max(ours, (surveyJavaReaders())))
  elseif not java then
    redis.call('DEL', ledger)
  end
end

local function layoutOfHolders()
  if state.used == 0 then return nil end
  if state.used < WHOLE then return 'read' end
  return get(first(HOLDERS)).java == 'pair' and 'write' or 'lock'
end

-- Brings Java's hash in line with Baton's holders. Returns the TTL that it has then, if they stand in it.
local function record(layout)
  local former = state.recorded
  if former and former ~= layout then strikeOut(OWN_FIELDS[former]) end
  state.recorded = layout
  if not layout then return end
  local ttl = math.max(ourTimeLeft(), layout == 'read' and surveyJavaReaders() or 0)
  state.ledgerExpiry = now + ttl
  -- First too, for a server that is out of memory.
  redis.call('PEXPIRE', ledger, ttl)
  if layout == 'read' then redis.call('SET', markerOf(caller.owner, 1), 1, 'PX', ourTimeLeft()) end
  if former == layout then return ttl end
  if layout == 'lock' then
    redis.call('HSET', ledger, OWN_FIELDS.lock, 1)
  else
    redis.call('HSET', ledger, 'mode', layout, OWN_FIELDS[layout], 1)
  end
  redis.call('PEXPIRE', ledger, ttl)
  return ttl
end

-- Java adds one to its counter, which never expires.
local function issueSharedToken(holder)
  local counter = 'redisson_lock_token:' .. tagged
  holder.token = math.max((redis.call('GET', counter) or 0) + 1, time[1] * 1000000 + time[2])
  redis.call('SET', counter, string.format('%d', holder.token))
end
