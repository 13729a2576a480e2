-- Java's hash, which is the authority on who holds the lock. All of Baton's holders stand in it as one owner,
-- `caller.owner`, for as long as the last of them; `state.recorded` is the layout in which they do.

local OWN_FIELDS = { lock = caller.owner, read = caller.owner, write = caller.owner .. ':write' }

-- KEYS lists Baton's keys, and then Java's key for each.
local ledgerKeys = {}
for index = 1, #KEYS / 2 do ledgerKeys[KEYS[index]] = KEYS[#KEYS / 2 + index] end

-- `java` maps the fields of Java's holders to their counts, and is nil if there are none.
local ledger, tagged, ledgerMode, java

-- Returns whether Baton's holders are still in it. Raises unless the key is missing or has a lock's shape.
local function readLedger()
  ledger = ledgerKeys[key]
  tagged = string.find(ledger, '{', 1, true) and ledger or '{' .. ledger .. '}'
  ledgerMode, java = nil, nil
  local size = redis.call('HLEN', ledger)
  if size == 0 then return false end
  ledgerMode = size > 1 and redis.call('HGET', ledger, 'mode') or nil
  if size > 1 and ledgerMode ~= 'read' and ledgerMode ~= 'write' or redis.call('PTTL', ledger) == -1 then
    error('WRONGTYPE', 0)
  end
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

-- Java takes a reader without a live marker for dead.
local function markerOf(owner, number)
  return string.format('%s:%s:rwlock_timeout:%d', tagged, owner, number)
end

-- Takes a field out. Java's other readers keep the hash for as long as their markers last.
local function strikeOut(field)
  redis.call('HDEL', ledger, field)
  if java then java[field] = nil end
  if java and not next(java) then java = nil end
  if ledgerMode == 'read' then
    redis.call('DEL', markerOf(field, 1))
    local longest = state.recorded == 'read' and field ~= caller.owner and state.latest - now + 1 or 0
    -- Redisson 3.52 renews the hash but not every marker, so its readers keep the time that they had.
    if java and state.javaUntil then longest = math.max(longest, state.javaUntil - now) end
    for reader, count in pairs(java or {}) do
      for number = 1, count do longest = math.max(longest, redis.call('PTTL', markerOf(reader, number))) end
    end
    if longest == 0 then java = nil end
    redis.call('PEXPIRE', ledger, longest)
  elseif not java then
    redis.call('DEL', ledger)
  end
end

local function layoutOfHolders()
  if state.used == 0 then return nil end
  if state.used < WHOLE then return 'read' end
  return get(first(HOLDERS)).java == 'pair' and 'write' or 'lock'
end

-- Brings Java's hash in line with Baton's holders.
local function record(layout)
  local former = state.recorded
  if former and former ~= layout then strikeOut(OWN_FIELDS[former]) end
  state.recorded = layout
  if not layout then return end
  local ttl = math.max(state.latest - now + 1, 1)
  if layout == 'read' then
    if former ~= layout then state.javaUntil = java and now + redis.call('PTTL', ledger) end
    -- A Java reader's renewal may have shortened it. PEXPIRE comes first for a server that is out of memory.
    redis.call('PEXPIRE', ledger, math.max(ttl, redis.call('PTTL', ledger)))
    redis.call('SET', markerOf(caller.owner, 1), 1, 'PX', ttl)
    ttl = math.max(ttl, redis.call('PTTL', ledger))
  end
  if former ~= layout then
    if layout == 'lock' then
      redis.call('HSET', ledger, OWN_FIELDS.lock, 1)
    else
      redis.call('HSET', ledger, 'mode', layout, OWN_FIELDS[layout], 1)
    end
  end
  redis.call('PEXPIRE', ledger, ttl)
end

-- Java adds one to its counter, which never expires.
local function issueSharedToken(holder)
  local counter = 'redisson_lock_token:' .. tagged
  holder.token = math.max((redis.call('GET', counter) or 0) + 1, time[1] * 1000000 + time[2])
  redis.call('SET', counter, string.format('%d', holder.token))
end
