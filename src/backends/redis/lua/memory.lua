-- Ids that must not run again. A call is void after `voidAfter`, so they need only outlast its copies.

local function remember(id, reply)
  append(MEMORY, id, { reply = reply, expiry = voidAfter + caller.commandTimeout })
end

local function forgetOldIds()
  for id, record in each(MEMORY) do
    if record.expiry >= now then return end
    unlink(id, record)
    put(id, false)
  end
end
