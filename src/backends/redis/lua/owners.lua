-- Named owners. An owner's first request is the holder. Its later ones share that hold: each has a record
-- that points at it, so that its client can renew it and is told what becomes of it.

local function ownerField(owner, weight)
  return string.format('=%d %s', weight, owner)
end

local function unshare(id, holderId)
  local holder = edit(holderId)
  holder.sharers[id] = nil
  if not next(holder.sharers) then holder.sharers = nil end
  put(id, false)
  dismiss(id)
end

local function share(id, holderId, expiry)
  local holder = edit(holderId)
  for sharer in pairs(holder.sharers or {}) do
    if get(sharer).expiry < now then unshare(sharer, holderId) end
  end
  holder.sharers = holder.sharers or {}
  holder.sharers[id] = true
  put(id, { shares = holderId, expiry = expiry })
end

local function tellTakers(holderId, format)
  tell(holderId, string.format(format, holderId))
  for sharer in pairs(get(holderId).sharers or {}) do tell(sharer, string.format(format, sharer)) end
end

local function dropOwner(holder)
  put(ownerField(holder.owner, holder.weight), false)
  for sharer in pairs(holder.sharers or {}) do
    put(sharer, false)
    dismiss(sharer)
  end
end
