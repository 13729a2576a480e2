-- Puts the ledger and the turns under the queue, by replacing some functions of the parts before this one.

-- By how much the hash may outlast its holders, and Java's waiters oversleep.
local SLACK = 250

-- Whether this operation is a last try, which takes a free lock as Java's own `tryLock` does.
local lastTry
-- Whether a grant has been made since the lock was opened. Readers that stand together enter together.
local granting
-- Whether Baton had holders when it was opened.
local wasHeld

local function isJavasTurn()
  if state.credit or granting and state.used > 0 then return false end
  local offer = not lastTry and state.offer
  return offer and offer.unasked or (offer or state.recorded) and javaWaits()
end

local fitsAmongOurs, addOurHolder, untilOurExpiry = fits, addHolder, untilNextExpiry
local enqueueOurs, openOurs, runOurs, saveOurs, ourTimeToLive = enqueue, open, run, save, timeToLive
local dropOurs = drop
issueToken = issueSharedToken

-- Joining must not touch data that only looks like a lock.
local function mayJoinJavaReaders()
  local _, unmarked = surveyJavaReaders()
  return not unmarked or isThread(unmarked)
end

function fits(request)
  local fitsJava = not java or ledgerMode == 'read' and request.weight < WHOLE and mayJoinJavaReaders()
  return fitsJava and fitsAmongOurs(request) and not isJavasTurn()
end

function addHolder(id, request, expiry)
  addOurHolder(id, request, expiry)
  spend(granting)
  granting, state.offer = true, nil
end

-- The hash expires at `state.latest`, which must not stay far beyond the holders that are left.
function drop(id, request)
  dropOurs(id, request)
  local newest = request.list == HOLDERS and last(HOLDERS)
  if not newest or request.expiry < state.latest - SLACK or get(newest).expiry > state.latest - SLACK then return end
  state.latest = 0
  for _, holder in each(HOLDERS) do state.latest = math.max(state.latest, holder.expiry) end
end

-- Nothing is published when Java's hash expires, nor when a fair waiter takes an offer.
function untilNextExpiry()
  local ours = untilOurExpiry()
  if state.offer then return math.min(ours, math.floor((now - state.offer.since) / 2) + 1) end
  return java and math.min(ours, ledgerTtl + 1) or ours
end

function enqueue(list, id, ask)
  local request = enqueueOurs(list, id, ask)
  request.java = ask.java
  return request
end

function open(lockKey, id)
  openOurs(lockKey, id)
  granting, lastTry, wasHeld = false, false, state.used > 0
  local found = readLedger()
  if java and ledgerMode == 'read' then noteJavasExpiry() end
  reviewOffer()
  if found or not state.recorded then return end
  -- It has expired, or Java has forced it open.
  state.recorded, written = nil, true
  for holderId, holder in each(HOLDERS) do
    if holder.expiry >= now then tellTakers(holderId, 'evicted %s') end
    drop(holderId, holder)
  end
  grantFromHead()
end

function run(id, ask)
  lastTry = ask.last
  return runOurs(id, ask)
end

function timeToLive()
  return math.max(ourTimeToLive(), (state.offer or state.credit) and 10 * OFFER or 0)
end

-- Baton under another prefix has thread number 0. Reserving behind each other, the two would shut Java out.
local function javaItselfHolds()
  return java and not string.find(next(java), ':0$')
end

local function updateReservation()
  local head = first(QUEUE)
  local waitsFairly = head and get(head).java == 'fair'
  local offeredTo = state.offer and state.offer.to
  if waitsFairly and (offeredTo or javaItselfHolds()) then
    reserve(offeredTo)
  elseif state.reserved then
    cancelReservation()
  end
end

local function updateLedger()
  local former, layout = state.recorded, layoutOfHolders()
  local isIdle = wasHeld and not (layout or java or first(QUEUE))
  if isIdle and former and former ~= 'read' and state.credit and javaWaits() then
    linger()
    return wakeJava(former)
  end
  local ttl = record(layout)
  if not former then return end
  if not layout and not java then makeOffer() end
  -- Java's waiters sleep for the TTL that they last saw.
  local expiresSooner = (ttl or java and redis.call('PTTL', ledger) or 0) < ledgerTtl - SLACK
  if expiresSooner or not java and former ~= layout and (not layout or layout == 'read') then wakeJava(former) end
end

function save(ownMessages)
  if not written then return end
  updateLedger()
  updateReservation()
  saveOurs(ownMessages)
end

-- Looks at Java's hash. `ask.heard` counts the releases that Java has announced. ok
function verbs.nudge(id, ask)
  local head = first(QUEUE)
  if ask.heard > 0 then offerTaken() end
  -- Every waiting client hears them, and one count is enough.
  if ask.heard > 0 and head and not state.recorded and clientField(head) == clientField(id) then
    countReleases(ask.heard)
  end
  grantFromHead()
  return 'ok'
end
