-- Shows Java's holders beside Baton's, under ids that start with "!", and lets them be forced out.

local listOurHolders, describeOurLists, evictOurs = listHolders, describeLists, verbs.evict

local function layoutOf(field)
  return not ledgerMode and 'lock' or string.sub(field, -6) == ':write' and 'write' or 'read'
end

local function withJavaHolders(ours, describe, most)
  local entries = { ours ~= '' and ours or nil }
  local timeLeft = java and redis.call('PTTL', ledger)
  local room = most and most - #cjson.decode('[' .. ours .. ']') or math.huge
  for field in pairs(java or {}) do
    if room == 0 then break end
    room = room - 1
    entries[#entries + 1] = cjson.encode(describe(field, layoutOf(field) ~= 'read', timeLeft))
  end
  return table.concat(entries, ',')
end

function listHolders(ask)
  if ask.owner then return listOurHolders(ask) end
  return withJavaHolders(listOurHolders(ask), function(field, exclusive, timeLeft)
    return { id = '!' .. field, exclusive = exclusive, timeLeft = timeLeft }
  end)
end

function describeLists(lists, most)
  if lists[1] ~= HOLDERS then return describeOurLists(lists, most) end
  return withJavaHolders(describeOurLists(lists, most), function(field, exclusive, timeLeft)
    return { id = '!' .. field, card = '! 0  Redisson ' .. field, weight = not exclusive and 1 or nil, elapsed = 0, timeLeft = timeLeft }
  end, most)
end

function verbs.evict(id)
  local field = string.match(id, '^!(.*)')
  if not field then return evictOurs(id) end
  if not (java and java[field]) then return 'gone' end
  if not isThread(field) then error('WRONGTYPE', 0) end
  local layout = layoutOf(field)
  strikeOut(field)
  if java and layout == 'write' then
    ledgerMode = 'read'
    redis.call('HSET', ledger, 'mode', ledgerMode)
  end
  if not java and not state.recorded or layout == 'write' then wakeJava(layout) end
  grantFromHead()
  return 'ok'
end
