-- Gives the verb that reads a lock. It writes nothing, and leaves out the requests that have lapsed.
-- A list is never cut short by the call's budget, but once that is spent no further lock is listed.

local budget = require('redis.budget')
local call = require('redis.call')
local clients = require('redis.clients')
local foreign = require('foreign')
local format = require('redis.format')
local hash = require('redis.hash')
local holders = require('redis.holders')
local kinds = require('redis.kinds')
local lists = require('redis.lists')
local owners = require('redis.owners')

local inspection = {}

local MOST_LISTED = 10000
-- The list of waiters ends once this many that have lapsed are passed over.
local MOST_LAPSED = 10000

-- Adds a request to `entries` as JSON, unless it has lapsed.
local function describe(entries, id, request)
  local client = hash.get(clients.fieldOf(id))
  local expiry = request.list == format.HOLDERS and request.expiry or client.seen + format.WAITER_TIMEOUT
  if expiry < call.now then return end
  entries[#entries + 1] = cjson.encode({
    id = id,
    card = client.card,
    weight = request.weight < format.WHOLE and request.weight or nil,
    owner = request.owner,
    elapsed = call.now - request.since,
    timeLeft = request.expiry and request.expiry - call.now,
    -- As a string, since cjson would round it to 14 digits.
    token = request.token and string.format('%d', request.token),
    condition = string.match(request.list, '^' .. format.CONDITION .. '(.*)'),
  })
end

-- Returns how many more lapsed requests may be passed over.
local function describeList(entries, list, most, mostLapsed)
  for id, request in lists.each(list) do
    local listed = #entries
    if listed >= most or mostLapsed == 0 then break end
    budget.spend()
    describe(entries, id, request)
    if #entries == listed then mostLapsed = mostLapsed - 1 end
  end
  return mostLapsed
end

local function listHolders(command, most)
  local entries = {}
  if command.ofOwner then
    local id = most > 0 and command.owner and owners.find(command.owner, command.weight or format.WHOLE)
    if id then describe(entries, id, hash.get(id)) end
    return entries
  end
  if most > 0 then describeList(entries, format.HOLDERS, most, math.huge) end
  for _, entry in ipairs(#entries < most and foreign.holders() or {}) do
    if #entries < most then entries[#entries + 1] = cjson.encode(entry) end
  end
  return entries
end

-- The queue comes first, and then the conditions by name.
local function listWaiters(most)
  local conditions, entries = {}, {}
  for list in pairs(hash.state.lists) do
    if string.find(list, '^' .. format.CONDITION) then conditions[#conditions + 1] = list end
  end
  table.sort(conditions)
  local mostLapsed = describeList(entries, format.QUEUE, most, MOST_LAPSED)
  for _, list in ipairs(conditions) do mostLapsed = describeList(entries, list, most, mostLapsed) end
  return entries
end

-- Returns nothing if the call cannot afford to count it.
local function weightOfLiveHolders()
  if not holders.needSweep() then return hash.state.used end
  if hash.state.sweep then return end
  local used, step = 0, 0
  for _, holder in lists.each(format.HOLDERS) do
    step = step + 1
    if not budget.allows(step) then return end
    if holder.expiry >= call.now then used = used + holder.weight end
  end
  return used
end

-- `command.brief`    list no waiters, and answer with a clash if the name is in use as another kind
-- `command.most`     the most entries in each list
-- `command.ofOwner`  list only the hold that `command.owner` has with `command.weight`
-- ok 0 <JSON> | clash | late | nothing, if the holders have to be swept first
function inspection.inspect(_, command)
  local clash = command.brief and kinds.clash(command)
  if clash then return clash end
  if budget.isSpent() and command.most ~= 0 and not command.ofOwner then return 'late' end
  local used = weightOfLiveHolders()
  if not used then return end
  local kind, capacity, count = hash.state.kind, hash.state.capacity, hash.state.count
  -- A name that is not in use is whatever the caller takes it for.
  if command.brief and not count then kind, capacity = command.kind, command.permits or format.WHOLE end
  local most = command.most or command.brief and math.huge or MOST_LISTED
  return string.format(
    'ok 0 {"kind":"%s","capacity":%d,"used":%d,"count":%d,"holders":[%s],"waiters":[%s]}',
    kind or 'lock',
    capacity,
    used,
    count or 0,
    table.concat(listHolders(command, most), ','),
    (command.brief or command.ofOwner) and '' or table.concat(listWaiters(most), ',')
  )
end

return inspection
