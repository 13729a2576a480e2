-- Java's waiters race for a free lock, so unbroken hand-off would starve them. While both sides wait, they take
-- turns: Baton earns a grant for each release of Java's, and when it has none left it offers the lock to Java.
--
-- state.credit   grants that Baton may still make in a row
-- state.offer    { since, to = the fair waiter that was woken }
-- state.ignored  what the last offer that nobody took has earned

-- How long an offer stands.
local OFFER = 100
local MOST_CREDIT = 1000

local function earn(grants)
  state.credit = math.min((state.credit or 0) + grants, MOST_CREDIT)
end

local function spend()
  state.credit = state.credit and state.credit > 1 and state.credit - 1 or nil
end

local function offerTaken()
  state.offer, state.ignored = nil, nil
end

local function reviewOffer()
  local offer = state.offer
  if not offer then return end
  if offer.to and offer.to ~= firstInFairQueue() then
    -- That thread has been and gone unheard.
    if not (java and java[offer.to]) then earn(1) end
    offerTaken()
  elseif java then
    offerTaken()
  elseif now - offer.since > OFFER then
    -- A frozen Java client must not cost a pause per grant.
    state.offer, state.ignored = nil, math.min(2 * (state.ignored or 1), MOST_CREDIT)
    earn(state.ignored)
  end
end

local function makeOffer()
  if not state.credit and not java and javaWaits() then state.offer = { since = now, to = firstInFairQueue() } end
end
