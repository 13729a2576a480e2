-- How each side learns that the other waits, or has let go.

local LOCK_CHANNEL, PAIR_CHANNEL = 'redisson_lock__channel:', 'redisson_rwlock:'
local FAIR_QUEUE, FAIR_TIMEOUTS = 'redisson_lock_queue:', 'redisson_lock_timeout:'
local UNUSED_QUEUE_LIFE = 3600000
-- Java's choice on Cluster 7+, where the caller's own inbox is sharded too.
local sharded = select(2, inboxOf(card)) ~= ''

-- Baton's clients also subscribe to a channel named as its key, which tells their subscriptions from Java's.
local function countJavaListeners(question)
  local counts = redis.pcall('PUBSUB', question, LOCK_CHANNEL .. tagged, PAIR_CHANNEL .. tagged, key)
  return counts[6] and counts[2] + counts[4] - 2 * counts[6] or 0
end

-- The Java thread that is next in a fair lock's queue.
local function firstInFairQueue()
  local ahead = redis.call('LRANGE', FAIR_QUEUE .. tagged, 0, 1)
  if ahead[1] == caller.owner then return ahead[2] end
  return ahead[1]
end

local function javaWaits()
  return countJavaListeners('NUMSUB') > 0 or sharded and countJavaListeners('SHARDNUMSUB') > 0 or firstInFairQueue() ~= nil
end

-- On Baton's own channel a message says that the next one is not Java's.
local function announce(command, channel, message)
  redis.pcall(command, key, '')
  redis.pcall(command, channel, message)
end

local function announceInEachFamily(channel, message)
  -- On Cluster a classic message goes to every node, so it is sent only where someone listens for it.
  if not sharded or countJavaListeners('NUMSUB') > 0 then announce('PUBLISH', channel, message) end
  if sharded then announce('SPUBLISH', channel, message) end
end

-- Java's own integers: 1 wakes all who sleep at that instant, and 0 one thread of each client, now or when it sleeps.
local function wakeJava(layout)
  local channel = (layout == 'lock' and LOCK_CHANNEL or PAIR_CHANNEL) .. tagged
  if layout == 'write' then announceInEachFamily(channel, 1) end
  announceInEachFamily(channel, 0)
  local thread = layout == 'lock' and firstInFairQueue()
  if not thread then return end
  redis.pcall('PUBLISH', channel .. ':' .. thread, 0)
  if sharded then redis.pcall('SPUBLISH', channel .. ':' .. thread, 0) end
end

-- Java's fair unlock tells only the head of its queue, so Baton stands there while it waits for a Java holder.
-- Java drops an entry once its score has passed, and lowers every score when it grants.
local function reserve(behind)
  local queue, timeouts = FAIR_QUEUE .. tagged, FAIR_TIMEOUTS .. tagged
  local score = behind and redis.call('ZSCORE', timeouts, behind) or now + LAPSE
  state.reserved = true
  if redis.call('ZADD', timeouts, score, caller.owner) == 0 then return end
  local length = behind and redis.call('LINSERT', queue, 'AFTER', behind, caller.owner) or redis.call('LPUSH', queue, caller.owner)
  -- Java's keys never expire, but if Baton dies there may be no Java to empty them.
  if length == 1 then
    redis.call('PEXPIRE', queue, UNUSED_QUEUE_LIFE)
    redis.call('PEXPIRE', timeouts, UNUSED_QUEUE_LIFE)
  end
end

local function cancelReservation()
  local queue, timeouts = FAIR_QUEUE .. tagged, FAIR_TIMEOUTS .. tagged
  state.reserved = nil
  if redis.call('ZREM', timeouts, caller.owner) == 0 then return end
  redis.call('LREM', queue, 1, caller.owner)
  redis.call('PERSIST', queue)
  redis.call('PERSIST', timeouts)
  if not java and state.used == 0 then wakeJava('lock') end
end
