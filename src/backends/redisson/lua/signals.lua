-- Gives the ways in which each side learns that the other waits or has released: Java's channels, and the queue
-- of its fair lock.
--
-- state.reserved  Baton has an entry in Java's fair queue

local call = require('redis.call')
local caller = require('redis.caller')
local clients = require('redis.clients')
local format = require('redis.format')
local hash = require('redis.hash')
local javaHash = require('redisson.java-hash')
local messages = require('redis.messages')

local signals = {}

local LOCK_CHANNEL = 'redisson_lock__channel:'
local READ_WRITE_CHANNEL = 'redisson_rwlock:'
local FAIR_QUEUE = 'redisson_lock_queue:'
local FAIR_TIMEOUTS = 'redisson_lock_timeout:'
local UNUSED_QUEUE_LIFE = 3600000

-- Java uses sharded channels on Cluster 7+, which is where the caller's own channel is sharded too.
local sharded = select(2, clients.parseInfo(call.clientInfo)) ~= ''

-- Baton's clients subscribe to both of Java's channels, and also to one that is named as the lock's key.
-- That third count tells their subscriptions from Java's.
local function countJavaSubscribers(subcommand)
  local tagged = javaHash.tagged
  local counts = redis.pcall('PUBSUB', subcommand, LOCK_CHANNEL .. tagged, READ_WRITE_CHANNEL .. tagged, hash.key)
  return counts[6] and counts[2] + counts[4] - 2 * counts[6] or 0
end

-- The Java thread that is next in a fair lock's queue.
function signals.firstFairWaiter()
  local ahead = redis.call('LRANGE', FAIR_QUEUE .. javaHash.tagged, 0, 1)
  if ahead[1] == caller.settings.owner then return ahead[2] end
  return ahead[1]
end

function signals.javaWaits()
  return countJavaSubscribers('NUMSUB') > 0
    or sharded and countJavaSubscribers('SHARDNUMSUB') > 0
    or signals.firstFairWaiter() ~= nil
end

-- An empty message on the channel of the lock's key tells Baton's clients that the next message is not Java's.
-- Returns whether Redis allowed it.
local function send(command, channel, message, marked)
  if marked then redis.pcall(command, hash.key, '') end
  return type(redis.pcall(command, channel, message)) == 'number'
end

-- `marked`: Baton's clients listen on this channel too.
local function publish(channel, message, marked)
  -- On Cluster a classic message goes to every node, so it is sent only if someone may listen for it.
  local classic = not (sharded and marked) or countJavaSubscribers('NUMSUB') > 0
  local sent = classic and send('PUBLISH', channel, message, marked)
  if sharded and send('SPUBLISH', channel, message, marked) or sent then return end
  if marked then messages.relay(hash.key, '') end
  messages.relay(channel, message)
end

-- Wakes Java's waiters as Java does when a holder in `layout` releases. The message 1 wakes all threads that sleep
-- at that instant. The message 0 wakes one thread of each client, now or when it next sleeps.
function signals.wakeJava(layout)
  local channel = (layout == 'lock' and LOCK_CHANNEL or READ_WRITE_CHANNEL) .. javaHash.tagged
  if layout == 'write' then publish(channel, '1', true) end
  publish(channel, '0', true)
  local thread = layout == 'lock' and signals.firstFairWaiter()
  if thread then publish(channel .. ':' .. thread, '0') end
end

-- Java's fair unlock tells only the head of its queue, so Baton stands there while it waits for a Java holder:
-- at the head, or right `behind` a thread. Java drops an entry once its score has passed, and lowers every score
-- when it grants.
function signals.reserve(behind)
  local queue, timeouts = FAIR_QUEUE .. javaHash.tagged, FAIR_TIMEOUTS .. javaHash.tagged
  local ownThread = caller.settings.owner
  local score = behind and redis.call('ZSCORE', timeouts, behind)
    or string.format('%d', call.now + format.WAITER_TIMEOUT)
  if not hash.state.reserved then javaHash.refuseIfMigrating() end
  javaHash.allowWrites()
  hash.state.reserved = true
  if redis.call('ZADD', timeouts, score, ownThread) == 0 then return end
  local length = behind and redis.call('LINSERT', queue, 'AFTER', behind, ownThread)
    or redis.call('LPUSH', queue, ownThread)
  -- Java's keys never expire, but if Baton dies there may be no Java client to empty them.
  if length == 1 then
    hash.expire(queue, UNUSED_QUEUE_LIFE)
    hash.expire(timeouts, UNUSED_QUEUE_LIFE)
  end
end

function signals.cancelReservation()
  local queue, timeouts = FAIR_QUEUE .. javaHash.tagged, FAIR_TIMEOUTS .. javaHash.tagged
  javaHash.refuseIfMigrating()
  hash.state.reserved = nil
  if redis.call('ZREM', timeouts, caller.settings.owner) == 0 then return end
  redis.call('LREM', queue, 1, caller.settings.owner)
  redis.call('PERSIST', queue)
  redis.call('PERSIST', timeouts)
  if not javaHash.holders and hash.state.used == 0 then signals.wakeJava('lock') end
end

return signals
