-- Gives the turns that Baton and Java take while both wait. Java's waiters race for a free lock, so unbroken
-- hand-offs among Baton's waiters would starve them. Baton earns one grant for each release of Java's. When it has
-- none left, it makes an offer: it leaves the lock free for a short time.
--
-- state.credit   the grants that Baton may still make in a row
-- state.debt     the readers that entered together with others, beyond the credit
-- state.offer    { since, to = the fair waiter that was woken, unasked = it repays a debt }
-- state.ignored  the credit for the last offer that nobody took

local call = require('redis.call')
local hash = require('redis.hash')
local javaHash = require('redisson.java-hash')
local signals = require('redisson.signals')

local turns = {}

-- For how many ms an offer stands.
turns.OFFER = 100
local UNASKED_OFFER = 5

local MOST_CREDIT = 1000
local MOST_DEBT = 4

local function earn(grants)
  hash.state.credit = math.min((hash.state.credit or 0) + grants, MOST_CREDIT)
end

-- Counts a grant of Baton's. `withOthers`: it is made together with an earlier one.
function turns.spend(withOthers)
  local state = hash.state
  if withOthers and not state.credit then state.debt = math.min((state.debt or 0) + 1, MOST_DEBT) end
  state.credit = state.credit and state.credit > 1 and state.credit - 1 or nil
  state.offer = nil
end

function turns.offerTaken()
  hash.state.offer, hash.state.ignored = nil, nil
end

-- Counts Java's releases, which first pay off the debt. A thread that has just unlocked is not subscribed, so while
-- there is a debt the lock is offered without a sign that Java waits.
function turns.countReleases(releases)
  local debt = hash.state.debt or 0
  hash.state.debt = debt > releases and debt - releases or nil
  if releases > debt then
    earn(releases - debt)
  elseif not javaHash.holders then
    hash.state.offer = { since = call.now, unasked = true }
  end
end

-- Ends an offer that Java has taken, or has let pass.
function turns.reviewOffer()
  local state = hash.state
  local offer = state.offer
  if not offer then return end
  if offer.to and offer.to ~= signals.firstFairWaiter() then
    -- If that thread has taken the lock and released it already, no client of Baton's heard the release.
    if not state.reserved and not (javaHash.holders and javaHash.holders[offer.to]) then earn(1) end
    turns.offerTaken()
  elseif javaHash.holders then
    turns.offerTaken()
  elseif offer.unasked and call.now - offer.since > UNASKED_OFFER then
    state.offer, state.debt = nil, nil
  elseif call.now - offer.since > turns.OFFER then
    -- Each ignored offer earns twice as much, so that a frozen Java client does not cost a pause per grant.
    state.offer, state.ignored = nil, math.min(2 * (state.ignored or 1), MOST_CREDIT)
    earn(state.ignored)
  end
end

-- For when the lock has become free.
function turns.makeOffer()
  if hash.state.credit or not signals.javaWaits() then return end
  hash.state.offer = { since = call.now, to = signals.firstFairWaiter() }
end

return turns
