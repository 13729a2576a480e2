-- The interface `mode` for locks that are shared with Java's Redisson: it records Baton's holders in Java's hash,
-- and lets the two sides take turns. redis/lua/default-mode.lua says when each function is called.

local call = require('redis.call')
local format = require('redis.format')
local hash = require('redis.hash')
local javaHash = require('redisson.java-hash')
local lists = require('redis.lists')
local signals = require('redisson.signals')
local turns = require('redisson.turns')

local mode = {}

-- By how many ms Java's hash may outlast its holders, and so Java's waiters oversleep.
local SLACK = 250
-- For how many ms a released lock stays Baton's while it has credit.
local LINGER = 3

-- Whether the command is a last try, which takes a free lock as Java's own `tryLock` does.
local isLastTry
-- Whether a grant has been made since the lock was opened. Readers that stand together enter together.
local hasGranted
-- Whether Baton had holders when the lock was opened.
local wasHeld

function mode.open()
  hasGranted, isLastTry, wasHeld = false, false, hash.state.used > 0
  local stillRecorded = javaHash.open()
  turns.reviewOffer()
  if stillRecorded or not hash.state.recorded then return false end
  -- Java's hash has expired, or Java has forced the lock open.
  hash.state.recorded = nil
  return true
end

function mode.beforeCommand(command)
  isLastTry = command.last
end

-- `java` is the type of Java lock that the request is shared with: 'plain', 'fair' or 'pair' (read-write).
function mode.requestAdded(request, command)
  request.java = command.java
end

function mode.forbids(request)
  if javaHash.holders then
    if javaHash.mode ~= 'read' or request.weight >= format.WHOLE then return true end
    -- Joining Java's readers must not touch data that only looks like a lock.
    local _, withoutKey = javaHash.readersTimeLeft()
    if withoutKey and not javaHash.isThread(withoutKey) then return true end
  end
  -- What is left to decide is whether it is Java's turn.
  local state = hash.state
  if state.credit or hasGranted and state.used > 0 then return false end
  local offer = not isLastTry and state.offer
  return offer and offer.unasked or (offer or state.recorded) and signals.javaWaits()
end

function mode.holderAdded()
  turns.spend(hasGranted)
  hasGranted = true
end

-- Java's hash expires at `state.latest`, so that bound must not stay far beyond the holders that are left.
function mode.holderRemoved(removed)
  local state, newest = hash.state, lists.last(format.HOLDERS)
  if not newest or removed.expiry < state.latest - SLACK or hash.get(newest).expiry > state.latest - SLACK then
    return
  end
  state.latest = 0
  for _, holder in lists.each(format.HOLDERS) do state.latest = math.max(state.latest, holder.expiry) end
end

-- Nothing is published when Java's hash expires, nor when a fair waiter takes an offer.
function mode.untilNextChange()
  local offer = hash.state.offer
  if offer then return math.floor((call.now - offer.since) / 2) + 1 end
  return javaHash.holders and javaHash.ttlWhenOpened + 1
end

-- Java adds one to this counter, which never expires.
function mode.nextToken()
  local counter = 'redisson_lock_token:' .. javaHash.tagged
  local token = math.max((redis.call('GET', counter) or 0) + 1, call.time[1] * 1000000 + call.time[2])
  redis.call('SET', counter, string.format('%d', token))
  return token
end

local function layoutOfHolders()
  if hash.state.used == 0 then return nil end
  if hash.state.used < format.WHOLE then return 'read' end
  return hash.get(lists.first(format.HOLDERS)).java == 'pair' and 'write' or 'lock'
end

local function updateJavaHash()
  local former, layout = hash.state.recorded, layoutOfHolders()
  local isIdle = wasHeld and not (layout or javaHash.holders or lists.first(format.QUEUE))
  if isIdle and former and former ~= 'read' and hash.state.credit and signals.javaWaits() then
    -- A lone task has nobody queued to spend the credit on, so the lock stays Baton's while the task comes back for it.
    -- A Java waiter that is woken now reads the TTL, and sleeps just that long.
    redis.call('PEXPIRE', javaHash.key, LINGER)
    return signals.wakeJava(former)
  end
  local ttl = javaHash.record(layout)
  if not former then return end
  local javaHolds = javaHash.holders ~= nil
  if not layout and not javaHolds then turns.makeOffer() end
  -- Java's waiters sleep for the TTL that they last saw.
  local expiresSooner = (ttl or javaHolds and redis.call('PTTL', javaHash.key) or 0) < javaHash.ttlWhenOpened - SLACK
  local mayEnter = not javaHolds and former ~= layout and (not layout or layout == 'read')
  if expiresSooner or mayEnter then signals.wakeJava(former) end
end

local function updateReservation()
  local head = lists.first(format.QUEUE)
  local waitsFairly = head and hash.get(head).java == 'fair'
  local offeredTo = hash.state.offer and hash.state.offer.to
  -- Thread number 0 is Baton under another prefix. If the two reserved behind each other, they would shut Java out.
  if waitsFairly and (offeredTo or javaHash.holders and not string.find(next(javaHash.holders), ':0$')) then
    signals.reserve(offeredTo)
  elseif hash.state.reserved then
    signals.cancelReservation()
  end
end

function mode.save()
  updateJavaHash()
  updateReservation()
  return (hash.state.offer or hash.state.credit) and 10 * turns.OFFER
end

return mode
