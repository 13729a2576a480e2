-- What an operator sees. Nothing here writes.

local MOST_LISTED = 10000

local function describeRequest(id, request)
  return cjson.encode({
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

local function describeLists(lists)
  local entries = {}
  for _, list in ipairs(lists) do
    for id, request in each(list) do
      if #entries == MOST_LISTED then break end
      local lapsed = request.expiry and request.expiry < now or list ~= HOLDERS and get(clientField(id)).seen + LAPSE < now
      if not lapsed then entries[#entries + 1] = describeRequest(id, request) end
    end
  end
  return table.concat(entries, ',')
end

-- ok 0 <JSON>
function verbs.inspect()
  local waiting = {}
  for list in pairs(state.lists) do
    if list ~= HOLDERS and list ~= QUEUE and list ~= MEMORY then waiting[#waiting + 1] = list end
  end
  table.sort(waiting)
  table.insert(waiting, 1, QUEUE)
  return string.format(
    'ok 0 {"kind":"%s","capacity":%d,"count":%d,"holders":[%s],"waiters":[%s]}',
    state.kind or 'lock', state.capacity, state.count or 0, describeLists({ HOLDERS }), describeLists(waiting)
  )
end
