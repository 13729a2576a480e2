-- Gives named owners. An owner's first request is the holder, and its later ones share that hold.
-- Each sharer has a record that points at the holder, so that its client can renew the hold and hears what happens.

local call = require('redis.call')
local clients = require('redis.clients')
local hash = require('redis.hash')
local messages = require('redis.messages')

local owners = {}

-- Returns the field that says under which id an owner holds the lock with that weight.
-- Version 0.1.0 built it with %s, which cuts a short string at its first NUL. That field is returned second.
function owners.fieldOf(owner, weight)
  return string.format('=%d ', weight) .. owner, string.format('=%d %s', weight, owner)
end

-- Returns the id of the owner's hold with that weight, which may have lapsed.
function owners.find(owner, weight)
  for _, field in ipairs({ owners.fieldOf(owner, weight) }) do
    local entry = hash.get(field)
    local holder = entry and hash.get(entry.holder)
    -- A field that was cut may belong to another owner.
    if holder and holder.owner == owner then return entry.holder end
  end
end

function owners.unshare(id, holderId)
  local holder = hash.edit(holderId)
  holder.sharers[id] = nil
  if not next(holder.sharers) then holder.sharers = nil end
  hash.put(id, false)
  clients.removeRequest(id)
end

-- The holder whose lapsed sharers were removed last. The clock stands still during a call, so once is enough.
local swept

function owners.share(id, holderId, expiry)
  local holder = hash.edit(holderId)
  for sharer in pairs(holder ~= swept and holder.sharers or {}) do
    if hash.get(sharer).expiry < call.now then owners.unshare(sharer, holderId) end
  end
  swept, holder.sharers = holder, holder.sharers or {}
  holder.sharers[id] = true
  hash.put(id, { shares = holderId, expiry = expiry })
end

-- Adds a message for a holder and for each request that shares its hold.
function owners.notify(kind, holderId, detail)
  messages.add(kind, holderId, detail)
  for sharer in pairs(hash.get(holderId).sharers or {}) do messages.add(kind, sharer, detail) end
end

-- Removes the owner's field and the sharers of a hold that has ended.
function owners.remove(id, holder)
  local field, cutField = owners.fieldOf(holder.owner, holder.weight)
  local cutEntry = cutField ~= field and hash.get(cutField)
  hash.put(cutEntry and cutEntry.holder == id and cutField or field, false)
  for sharer in pairs(holder.sharers or {}) do
    hash.put(sharer, false)
    clients.removeRequest(sharer)
  end
end

return owners
