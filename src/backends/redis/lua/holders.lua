-- Gives who holds the lock, and until when.
-- `state.earliest` and `state.latest` bound the holders' expiries, so that no command has to visit them all.

local budget = require('redis.budget')
local call = require('redis.call')
local clients = require('redis.clients')
local format = require('redis.format')
local hash = require('redis.hash')
local lists = require('redis.lists')
local mode = require('mode')
local owners = require('redis.owners')

local holders = {}

-- The most holders to visit per ms, when very many lapse one after another.
local SWEEP_RATE = 20

-- Makes a request that is in no list a holder.
function holders.add(id, request, expiry)
  local state = hash.state
  request.since, request.expiry, request.lease = call.now, expiry, nil
  if request.fenced then request.token = mode.nextToken() end
  if request.owner then hash.put(owners.fieldOf(request.owner, request.weight), { holder = id }) end
  lists.append(format.HOLDERS, id, request)
  state.used = state.used + request.weight
  state.earliest = math.min(state.earliest or expiry, expiry)
  state.latest = math.max(state.latest or expiry, expiry)
  mode.holderAdded()
end

-- Renews the hold that `id` has or shares, and gives it a token if `fenced` and it has none.
-- It never shortens a lease, so a renewal that arrives late is harmless.
function holders.renew(id, lease, fenced)
  local state, holder = hash.state, hash.edit(id)
  if holder.shares then
    holder.expiry = math.max(holder.expiry, call.now + lease)
    holder = hash.edit(holder.shares)
  end
  holder.expiry = math.max(holder.expiry, call.now + lease)
  state.latest = math.max(state.latest, holder.expiry)
  if state.used == holder.weight then state.earliest, state.sweep = holder.expiry, nil end
  if fenced and not holder.token then holder.token = mode.nextToken() end
end

-- Makes a hold a reader's.
function holders.downgrade(id)
  local holder = hash.edit(id)
  hash.state.used, holder.weight = hash.state.used - holder.weight + 1, 1
end

-- Takes a request out of the lock, whether it holds or waits.
function holders.remove(id, request)
  lists.unlink(id, request)
  hash.put(id, false)
  clients.removeRequest(id)
  if request.list ~= format.HOLDERS then return end
  if request.owner then owners.remove(id, request) end
  local state = hash.state
  state.used = state.used - request.weight
  if state.sweep and state.sweep.next == id then state.sweep.next = request.next end
  if state.used == 0 then state.earliest, state.latest, state.sweep = nil, nil, nil end
  mode.holderRemoved(request)
end

-- Whether a holder may have lapsed.
function holders.needSweep()
  return hash.state.earliest and hash.state.earliest < call.now
end

-- A sweep that the call cannot finish stays in `state.sweep`, with the next id and what it has found so far.
function holders.removeLapsed()
  if not holders.needSweep() then return end
  local state, step = hash.state, 0
  local sweep = state.sweep
  -- Version 0.1.0 does not keep the next id up to date.
  local resumed = sweep and sweep.next and hash.get(sweep.next)
  if not resumed or resumed.list ~= format.HOLDERS then sweep = { left = 0 } end
  state.sweep = nil
  for id, holder in lists.each(format.HOLDERS, sweep.next) do
    step = step + 1
    if not budget.allows(step) then
      state.sweep, sweep.next = sweep, id
      return budget.setUnfinished(true)
    end
    if holder.expiry < call.now then
      holders.remove(id, holder)
    else
      sweep.earliest, sweep.left = math.min(sweep.earliest or holder.expiry, holder.expiry), sweep.left + 1
    end
  end
  if sweep.left > 0 and state.used > 0 then
    state.earliest = math.max(sweep.earliest, call.now + math.floor(sweep.left / SWEEP_RATE))
  end
end

-- Returns the record of `id` and that id. For a sharer it returns the holder's record and id instead.
-- A holder that has lapsed is removed, and nothing is returned.
function holders.resolve(id)
  local request = hash.get(id)
  if request and request.shares then id, request = request.shares, hash.get(request.shares) end
  if request and request.list == format.HOLDERS and request.expiry < call.now then
    return holders.remove(id, request)
  end
  return request, id
end

-- The ms until a holder may lapse, when the head of the queue should check in.
function holders.untilNextExpiry()
  local wait = hash.state.earliest and math.max(hash.state.earliest - call.now, 0) + 1 or format.WAITER_TIMEOUT
  return math.min(wait, mode.untilNextChange() or wait)
end

return holders
