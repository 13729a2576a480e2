-- Reads a lock and writes nothing.

local function describeHolder(id, holder)
  return cjson.encode({ id = id, exclusive = holder.weight == WHOLE, timeLeft = holder.expiry - now })
end

-- At most `ask.most` of them, and only `ask.owner` if that is given.
local function listHolders(ask)
  local entries = {}
  if ask.owner then
    local entry = get(ownerField(ask.owner, ask.weight or WHOLE))
    local holder = entry and get(entry.holder)
    return holder and holder.expiry >= now and describeHolder(entry.holder, holder) or ''
  end
  for id, holder in each(HOLDERS) do
    if #entries == ask.most then break end
    if holder.expiry >= now then entries[#entries + 1] = describeHolder(id, holder) end
  end
  return table.concat(entries, ',')
end

local function usedByValidHolders()
  if not state.earliest or state.earliest >= now then return state.used end
  local used = 0
  for _, holder in each(HOLDERS) do
    if holder.expiry >= now then used = used + holder.weight end
  end
  return used
end

-- ok 0 <JSON> | clash
function verbs.survey(_, ask)
  return clashWith(ask)
    or string.format('ok 0 {"used":%d,"count":%d,"holders":[%s]}', usedByValidHolders(), state.count or 0, listHolders(ask))
end
