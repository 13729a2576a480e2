-- Gives Java's hash, which is the authority on who holds the lock. All of Baton's holders stand in it as one Java
-- thread, `caller.settings.owner`, until the last of them expires.
--
-- A layout is the way in which a holder stands there: 'lock' for a plain or fair lock, or 'read' or 'write'.
--
-- state.recorded      the layout in which Baton's holders stand there
-- state.ledgerExpiry  the expiry that Baton last gave the hash
-- state.javaUntil     the expiry that Java last gave it

local call = require('redis.call')
local caller = require('redis.caller')
local hash = require('redis.hash')

local javaHash = {}

-- By how many ms Java's hash may outlast its holders, and so Java's waiters oversleep.
javaHash.SLACK = 250
-- Redisson's default lease.
local JAVA_LEASE = 30000
-- Before Redis 7.2 a TTL keeps running during a script, so two readings of one expiry may differ by a few ms.
local CLOCK_TOLERANCE = 5

local ownThread = caller.settings.owner
local ownFields = { lock = ownThread, read = ownThread, write = ownThread .. ':write' }

-- KEYS lists Baton's keys, and then Java's key for each.
local javaKeys = {}
for index = 1, #KEYS / 2 do javaKeys[KEYS[index]] = KEYS[#KEYS / 2 + index] end

-- The rest is set by `open`.
javaHash.key = nil
-- The key with a hash tag, as it appears in the names of Java's other keys and channels.
javaHash.tagged = nil
-- The field `mode` of a read-write lock: 'read' or 'write'.
javaHash.mode = nil
javaHash.ttlWhenOpened = nil
-- Maps the field of each Java holder to its count of re-entries. It is nil if there are none.
javaHash.holders = nil

-- An application's counters can have a lock's shape, but their fields are hardly a UUID and a thread's number.
function javaHash.isThread(field)
  return string.find(field, '^%x+%-%x+%-%x+%-%x+%-%x+:%d') ~= nil
end

-- Redisson 3.52 renews the hash of a live reader, but not always its timeout keys. So an expiry that Baton did not
-- set is kept, as the lease of any reader that has no such key.
local function noteJavaExpiry()
  local state, expiry = hash.state, call.now + javaHash.ttlWhenOpened
  if state.recorded and math.abs(expiry - state.ledgerExpiry) <= CLOCK_TOLERANCE then return end
  state.javaUntil = math.min(expiry, call.now + JAVA_LEASE)
end

-- Reads the hash that belongs to the open lock. Returns whether Baton's holders are still in it.
-- Raises unless the key is missing or has a lock's shape.
function javaHash.open()
  local key = javaKeys[hash.key]
  local ttl = redis.call('PTTL', key)
  javaHash.key, javaHash.tagged = key, string.find(key, '{', 1, true) and key or '{' .. key .. '}'
  javaHash.mode, javaHash.ttlWhenOpened, javaHash.holders = nil, ttl, nil
  if ttl == -2 then return false end
  local size = redis.call('HLEN', key)
  javaHash.mode = size > 1 and redis.call('HGET', key, 'mode') or nil
  if ttl == -1 or size > 1 and javaHash.mode ~= 'read' and javaHash.mode ~= 'write' then error('WRONGTYPE', 0) end
  local entries, found = redis.call('HGETALL', key), false
  for at = 1, #entries, 2 do
    local field, count = entries[at], entries[at + 1]
    if field == ownFields[hash.state.recorded] then
      found = true
    elseif string.find(field, ':', 1, true) and string.find(count, '^[1-9]%d*$') then
      javaHash.holders = javaHash.holders or {}
      javaHash.holders[field] = count + 0
    elseif field ~= 'mode' or not javaHash.mode then
      error('WRONGTYPE', 0)
    end
  end
  if javaHash.holders and javaHash.mode == 'read' then noteJavaExpiry() end
  return found
end

-- While a slot migrates, Redis stops a script at the first key that is missing, and keeps what it has written.
-- So a change of several steps starts by asking for a key that never exists. A renewal needs no such check.
function javaHash.refuseIfMigrating()
  if type(redis.pcall('EXISTS', hash.key, hash.key .. ':none')) == 'number' then return end
  -- A missing permission raises here, as itself.
  redis.call('EXISTS', javaHash.key)
  error('TRYAGAIN The slot is moving', 0)
end

-- A server that is out of memory lets a script go on once it has written, even if that changed nothing.
-- So a lock that exists can still be handed on there.
function javaHash.allowWrites()
  if hash.existed then redis.call('HDEL', hash.key, '') end
end

-- A reader has one such key per re-entry, and its lease is their TTL. Java takes a reader without any for dead.
local function timeoutKey(thread, number)
  return javaHash.tagged .. ':' .. thread .. ':rwlock_timeout:' .. number
end

-- Returns for how many ms Java's readers need the hash, and the field of one that has no timeout key.
function javaHash.readersTimeLeft()
  local longest, withoutKey = 0, nil
  for reader, count in pairs(javaHash.holders or {}) do
    local lease = -1
    for number = 1, count do lease = math.max(lease, redis.call('PTTL', timeoutKey(reader, number))) end
    if lease < 0 then lease, withoutKey = (hash.state.javaUntil or call.now) - call.now, reader end
    longest = math.max(longest, lease)
  end
  return longest, withoutKey
end

local function ownTimeLeft()
  return hash.state.used > 0 and math.max(hash.state.latest - call.now + 1, 1) or 0
end

-- Takes a holder's field out, and leaves the hash to those who remain.
function javaHash.remove(field)
  javaHash.refuseIfMigrating()
  redis.call('HDEL', javaHash.key, field)
  if javaHash.holders then
    javaHash.holders[field] = nil
    if not next(javaHash.holders) then javaHash.holders = nil end
  end
  if javaHash.mode == 'read' then
    redis.call('DEL', timeoutKey(field, 1))
    local own = hash.state.recorded and field ~= ownThread and ownTimeLeft() or 0
    hash.expire(javaHash.key, math.max(own, (javaHash.readersTimeLeft())))
  elseif not javaHash.holders then
    redis.call('DEL', javaHash.key)
  end
end

-- For when a writer has gone and its thread still reads.
function javaHash.switchToRead()
  javaHash.mode = 'read'
  redis.call('HSET', javaHash.key, 'mode', 'read')
end

-- Records Baton's holders in `layout`, or takes them out if that is nil. Returns the hash's TTL if they are in it.
function javaHash.record(layout)
  local state, key = hash.state, javaHash.key
  local former = state.recorded
  if former and former ~= layout then javaHash.remove(ownFields[former]) end
  state.recorded = layout
  if not layout then return end
  local ttl = math.max(ownTimeLeft(), layout == 'read' and javaHash.readersTimeLeft() or 0)
  state.ledgerExpiry = call.now + ttl
  if former == layout and ttl < javaHash.ttlWhenOpened - javaHash.SLACK then javaHash.refuseIfMigrating() end
  -- PEXPIRE comes first for a server that is out of memory, as in redis/lua/lock.lua.
  hash.expire(key, ttl)
  if layout == 'read' then redis.call('SET', timeoutKey(ownThread, 1), 1, 'PX', string.format('%d', ownTimeLeft())) end
  if former == layout then return ttl end
  if layout == 'lock' then
    redis.call('HSET', key, ownFields.lock, 1)
  else
    redis.call('HSET', key, 'mode', layout, ownFields[layout], 1)
  end
  hash.expire(key, ttl)
  return ttl
end

return javaHash
