-- Java's waiters race for a free lock, so unbroken hand-off would starve them. While both sides wait, they take
-- turns: Baton earns a grant for each release of Java's, and when it has none left it offers the lock to Java.
--
-- state.credit   grants that Baton may still make in a row
-- state.debt     readers that entered with others, beyond the credit
-- state.offer    { since, to = the fair waiter that was woken, unasked = it repays a debt }
-- state.ignored  what the last offer that nobody took has earned

-- How long an offer stands.
local OFFER, UNASKED_OFFER = 100, 5
local LINGER = 3
local MOST_CREDIT, MOST_DEBT = 1000, 4

local function earn(grants)
  state.credit = math.min((state.credit or 0) + grants, MOST_CREDIT)
end

local function spend(withOthers)
  if withOthers and not state.credit then state.debt = math.min((state.debt or 0) + 1, MOST_DEBT) end
  state.credit = state.credit and state.credit > 1 and state.credit - 1 or nil
end

local function offerTaken()
  state.offer, state.ignored = nil, nil
end

-- A thread that has just unlocked is not subscribed, so a debt is offered to it unasked.
local function countReleases(releases)
  local debt = state.debt or 0
  state.debt = debt > releases and debt - releases or nil
  if releases > debt then
    earn(releases - debt)
  elseif not java then
    state.offer = { since = now, unasked = true }
  end
end

local function reviewOffer()
  local offer = state.offer
  if not offer then return end
  if offer.to and offer.to ~= firstInFairQueue() then
    -- That thread has been and gone unheard.
    if not state.reserved and not (java and java[offer.to]) then earn(1) end
    offerTaken()
  elseif java then
    offerTaken()
  elseif offer.unasked and now - offer.since > UNASKED_OFFER then
    state.offer, state.debt = nil, nil
  elseif now - offer.since > OFFER then
    -- A frozen Java client must not cost a pause per grant.
    state.offer, state.ignored = nil, math.min(2 * (state.ignored or 1), MOST_CREDIT)
    earn(state.ignored)
  end
end

local function makeOffer()
  if not state.credit and not java and javaWaits() then state.offer = { since = now, to = firstInFairQueue() } end
end

-- A lone task has nobody queued to spend the credit on, so the lock stays Baton's while it comes back for it.
-- A Java waiter that is woken now reads the TTL and sleeps just that long.
local function linger()
  redis.call('PEXPIRE', ledger, LINGER)
end
