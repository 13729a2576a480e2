-- Who holds the lock, and until when. The queue knows holders through these functions alone.
-- `state.earliest` and `state.latest` bound the holders' expiries, so that no operation has to visit them all.

-- The capacity of a lock. A reader weighs 1 and an exclusive holder all of it.
local WHOLE = 1000000000
-- Holders visited per millisecond, at most, when very many lapse one after another.
local SWEEP_RATE = 20

local function fits(request)
  return state.used + request.weight <= state.capacity
end

local function isFull()
  return state.used >= state.capacity
end

-- The counter covers a clock that steps back, and the clock covers a counter that expired or was lost.
local function issueToken(holder)
  state.token = math.max((state.token or 0) + 1, time[1] * 1000000 + time[2])
  holder.token = state.token
end

local function addHolder(id, request, expiry)
  request.since, request.expiry, request.lease = now, expiry, nil
  if request.fenced then issueToken(request) end
  if request.owner then put(ownerField(request.owner, request.weight), { holder = id }) end
  append(HOLDERS, id, request)
  state.used = state.used + request.weight
  state.earliest = math.min(state.earliest or expiry, expiry)
  state.latest = math.max(state.latest or expiry, expiry)
end

-- Never shortens, so a renewal that arrives late is harmless.
local function prolong(id, lease)
  local holder = edit(id)
  if holder.shares then
    holder.expiry = math.max(holder.expiry, now + lease)
    holder = edit(holder.shares)
  end
  holder.expiry = math.max(holder.expiry, now + lease)
  state.latest = math.max(state.latest, holder.expiry)
  if state.used == holder.weight then state.earliest = holder.expiry end
end

local function lighten(id, weight)
  local holder = edit(id)
  state.used, holder.weight = state.used - holder.weight + weight, weight
end

-- Takes a request out of the lock, wherever it stands.
local function drop(id, request)
  unlink(id, request)
  put(id, false)
  dismiss(id)
  if request.list ~= HOLDERS then return end
  if request.owner then dropOwner(request) end
  state.used = state.used - request.weight
  if state.used == 0 then state.earliest, state.latest = nil, nil end
end

local function dropLapsedHolders()
  if not state.earliest or state.earliest >= now then return end
  local earliest, left = math.huge, 0
  for id, holder in each(HOLDERS) do
    if holder.expiry < now then
      drop(id, holder)
    else
      earliest, left = math.min(earliest, holder.expiry), left + 1
    end
  end
  if left > 0 then state.earliest = math.max(earliest, now + math.floor(left / SWEEP_RATE)) end
end

-- The record that `id` stands for and the id that it is under, unless it is a holder whose time is up.
local function findRequest(id)
  local request = get(id)
  if request and request.shares then id, request = request.shares, get(request.shares) end
  if request and request.list == HOLDERS and request.expiry < now then return drop(id, request) end
  return request, id
end

-- The id under which `owner` holds the lock with that weight.
local function findOwner(owner, weight)
  local entry = get(ownerField(owner, weight))
  return entry and findRequest(entry.holder) and entry.holder
end

local function untilNextExpiry()
  return state.earliest and state.earliest - now + 1 or LAPSE
end
