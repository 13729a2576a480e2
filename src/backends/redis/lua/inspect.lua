-- What an operator sees. Nothing here writes.

local MOST_LISTED = 10000

local function describeRequest(id, request)
  return cjson.encode({
    id = id,
    card = get(clientField(id)).card,
    weight = request.weight < WHOLE and request.weight or nil,
    owner = request.owner,
    elapsed = now - request.since,
    timeLeft = request.expiry and request.expiry - now,
    -- cjson would round it to 14 digits.
    token = request.token and string.format('%d', request.token),
    condition = string.match(request.list, '^condition:(.*)'),
  })
end

local function describeLists(lists, most)
  local entries = {}
  for _, list in ipairs(lists) do
    for id, request in each(list) do
      if #entries == most then break end
      local lapsed = request.expiry and request.expiry < now or list ~= HOLDERS and get(clientField(id)).seen + LAPSE < now
      if not lapsed then entries[#entries + 1] = describeRequest(id, request) end
    end
  end
  return table.concat(entries, ',')
end

local function describeOwnersHold(ask)
  local entry = ask.owner and ask.most ~= 0 and get(ownerField(ask.owner, ask.weight or WHOLE))
  local holder = entry and get(entry.holder)
  return holder and holder.expiry >= now and describeRequest(entry.holder, holder) or ''
end

local function waitingLists()
  local waiting = {}
  for list in pairs(state.lists) do
    if list ~= HOLDERS and list ~= QUEUE and list ~= MEMORY then waiting[#waiting + 1] = list end
  end
  table.sort(waiting)
  table.insert(waiting, 1, QUEUE)
  return waiting
end

-- ok 0 <JSON> | clash, only with `ask.brief`
function verbs.inspect(_, ask)
  local clash = ask.brief and clashWith(ask)
  if clash then return clash end
  local most = ask.most or not ask.brief and MOST_LISTED
  return string.format(
    'ok 0 {"kind":"%s","capacity":%d,"used":%d,"count":%d,"holders":[%s],"waiters":[%s]}',
    state.kind or 'lock', state.capacity, usedByValidHolders(), state.count or 0,
    ask.ofOwner and describeOwnersHold(ask) or describeLists({ HOLDERS }, most),
    (ask.brief or ask.ofOwner) and '' or describeLists(waitingLists(), most)
  )
end
