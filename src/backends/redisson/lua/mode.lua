-- The interface `mode` for locks that are shared with Java's Redisson: it records Baton's holders in Java's hash,
-- and lets the two sides take turns. redis/lua/default-mode.lua says when each function is called.

local budget = require('redis.budget')
local call = require('redis.call')
local format = require('redis.format')
local hash = require('redis.hash')
local javaHash = require('redisson.java-hash')
local lists = require('redis.lists')
local signals = require('redisson.signals')
local turns = require('redisson.turns')

local mode = {}

-- The most holders that are searched for the latest expiry.
local MOST_SEARCHED = 256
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
  -- Holders that are missing there have lost the lock: Java's hash has expired, or was forced open.
  return hash.state.recorded ~= nil and not stillRecorded
end

function mode.holdersEvicted()
  hash.state.recorded = nil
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
    local withoutKey = not hasGranted and select(2, javaHash.readersTimeLeft())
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
-- `state.loose` says that it may.
function mode.holderRemoved(removed)
  local state = hash.state
  state.loose = state.used > 0 and (state.loose or removed.expiry >= state.latest - javaHash.SLACK) or nil
end

local function tightenLatest()
  local state, newest = hash.state, lists.last(format.HOLDERS)
  local enough = newest and state.latest - javaHash.SLACK
  local latest = newest and hash.get(newest).expiry
  if newest and latest <= enough then
    -- Every reader weighs 1. A crowd keeps the loose bound until it has thinned out.
    if state.used % format.WHOLE > MOST_SEARCHED then return end
    if budget.isSpent() then return budget.setUnfinished(true) end
    for _, holder in lists.each(format.HOLDERS) do
      budget.spend()
      latest = math.max(latest, holder.expiry)
      if latest > enough then break end
    end
    if latest <= enough then state.latest = latest end
  end
  state.loose = nil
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
  javaHash.allowWrites()
  redis.call('SET', counter, string.format('%d', token))
  return token
end

local function layoutOfHolders()
  -- Holders that have all lapsed may take several calls to remove.
  if hash.state.used == 0 or hash.state.latest < call.now then return nil end
  if hash.state.used < format.WHOLE then return 'read' end
  return hash.get(lists.first(format.HOLDERS)).java == 'pair' and 'write' or 'lock'
end

local function updateJavaHash()
  local former, layout = hash.state.recorded, layoutOfHolders()
  local isIdle = wasHeld and not (layout or javaHash.holders or lists.first(format.QUEUE))
  if isIdle and former and former ~= 'read' and hash.state.credit and signals.javaWaits() then
    -- A lone task has nobody queued to spend the credit on, so the lock stays Baton's while the task comes back for it.
    -- A Java waiter that is woken now reads the TTL, and sleeps just that long.
    javaHash.refuseIfMigrating()
    hash.expire(javaHash.key, LINGER)
    return signals.wakeJava(former)
  end
  local ttl = javaHash.record(layout)
  if not former then return end
  local javaHolds = javaHash.holders ~= nil
  if not layout and not javaHolds then turns.makeOffer() end
  -- Java's waiters sleep for the TTL that they last saw.
  ttl = ttl or javaHolds and redis.call('PTTL', javaHash.key) or 0
  local expiresSooner = ttl < javaHash.ttlWhenOpened - javaHash.SLACK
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
  if hash.state.loose then tightenLatest() end
  updateJavaHash()
  updateReservation()
  return (hash.state.offer or hash.state.credit) and 10 * turns.OFFER
end

return mode
