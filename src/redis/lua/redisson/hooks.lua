-- Puts the ledger and the turns under the queue, by replacing some functions of the parts before this one.

-- Whether this operation is a last try, which takes a free lock as Java's own `tryLock` does.
local lastTry
-- Whether a grant has been made since the lock was opened. Readers that stand together enter together.
local granting

local function isJavasTurn()
  if state.credit or granting and state.used > 0 then return false end
  local offer = not lastTry and state.offer
  return offer and offer.unasked or (offer or state.recorded) and javaWaits()
end

local fitsAmongOurs, addOurHolder, untilOurExpiry = fits, addHolder, untilNextExpiry
local enqueueOurs, openOurs, runOurs, saveOurs, ourTimeToLive = enqueue, open, run, save, timeToLive
issueToken = issueSharedToken

function fits(request)
  local fitsJava = not java or ledgerMode == 'read' and request.weight < WHOLE
  return fitsJava and fitsAmongOurs(request) and not isJavasTurn()
end

function addHolder(id, request, expiry)
  addOurHolder(id, request, expiry)
  spend(granting)
  granting, state.offer = true, nil
end

-- Nothing is published when Java's hash expires, nor when a fair waiter takes an offer.
function untilNextExpiry()
  local ours = untilOurExpiry()
  if state.offer then return math.min(ours, math.floor((now - state.offer.since) / 2) + 1) end
  return java and math.min(ours, math.max(redis.call('PTTL', ledger), 0) + 1) or ours
end

function enqueue(list, id, ask)
  local request = enqueueOurs(list, id, ask)
  request.java = ask.java
  return request
end

function open(lockKey, id)
  openOurs(lockKey, id)
  granting, lastTry = false, false
  local found = readLedger()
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

function save(ownMessages)
  if not written then return end
  local former, layout = state.recorded, layoutOfHolders()
  record(layout)
  local head = first(QUEUE)
  reserve(java and head and get(head).java == 'fair')
  if former and former ~= layout and layout ~= 'lock' and layout ~= 'write' and not java then
    if not layout then makeOffer() end
    wakeJava(former)
  end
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
