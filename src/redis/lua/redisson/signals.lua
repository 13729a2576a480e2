-- How each side learns that the other waits, or has let go.

local LOCK_CHANNEL, PAIR_CHANNEL = 'redisson_lock__channel:', 'redisson_rwlock:'
local FAIR_QUEUE, FAIR_TIMEOUTS = 'redisson_lock_queue:', 'redisson_lock_timeout:'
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

-- Java's own integers: 0 wakes one waiter of each client, and 1 all of them.
local function wakeJava(layout)
  local channel, message = (layout == 'lock' and LOCK_CHANNEL or PAIR_CHANNEL) .. tagged, layout == 'write' and 1 or 0
  -- On Cluster a classic message goes to every node, so it is sent only where someone listens for it.
  if not sharded or countJavaListeners('NUMSUB') > 0 then announce('PUBLISH', channel, message) end
  if sharded then announce('SPUBLISH', channel, message) end
  local thread = layout == 'lock' and firstInFairQueue()
  if not thread then return end
  redis.pcall('PUBLISH', channel .. ':' .. thread, 0)
  if sharded then redis.pcall('SPUBLISH', channel .. ':' .. thread, 0) end
end

-- Java's fair unlock tells only the head of its queue, so Baton stands there while it waits for a Java holder.
-- Java drops the entry once its score has passed.
local function reserve(wanted)
  local queue, timeouts = FAIR_QUEUE .. tagged, FAIR_TIMEOUTS .. tagged
  if wanted then
    if redis.call('ZADD', timeouts, now + LAPSE, caller.owner) == 1 then redis.call('LPUSH', queue, caller.owner) end
  elseif state.reserved and redis.call('ZREM', timeouts, caller.owner) == 1 then
    redis.call('LREM', queue, 1, caller.owner)
    if not java and state.used == 0 then wakeJava('lock') end
  end
  state.reserved = wanted or nil
end
