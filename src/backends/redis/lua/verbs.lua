-- The operations. Each takes a request's id and the terms it was sent with, returns one line, and may run
-- twice, late or out of order.

local verbs = {}

local function withToken(outcome, holder)
  return holder.token and string.format('%s %d', outcome, holder.token) or outcome
end

-- Prolongs the hold that `id` has or shares, and gives it a token if only now one is wanted.
local function keep(id, holder, holderId, ask)
  prolong(id, ask.lease)
  if ask.fenced and not holder.token then issueToken(edit(holderId)) end
end

-- Joins the queue, or reports on a request that already has: this is also the check-in.
-- granted [token] | queued <ms to next expiry> <id ahead>   the request is new
-- found [token]   | waiting <ms to next expiry>             it was known
-- refused                                                   `ask.last` and not granted: it has left
function verbs.acquire(id, ask)
  local known = findRequest(id)
  if known and known.list == MEMORY then return known.reply end
  local clash = not known and clashWith(ask)
  if clash then return clash end
  checkIn(id)
  local request = known or enqueue(QUEUE, id, ask)
  local holderId = id
  grantFromHead(id)
  if ask.owner then
    if get(id).list == QUEUE then admitOwner(id, request) end
    request, holderId = findRequest(id)
  end
  if request.list == HOLDERS then
    keep(id, request, holderId, ask)
    return withToken(known and 'found' or 'granted', request)
  end
  if ask.last then
    drop(id, request)
    grantFromHead()
    return 'refused'
  end
  if known then return string.format('waiting %d', request.list == QUEUE and untilNextExpiry() or LAPSE) end
  local ahead = first(QUEUE) == id and last(HOLDERS) or request.prev
  return string.format('queued %d %s', untilNextExpiry(), ahead or '')
end

-- `ask.announce`: it comes from a named owner elsewhere, so those who took the hold are told.
-- ok [token] | gone
function verbs.renew(id, ask)
  local request, holderId = findRequest(id)
  local held = request and request.list == HOLDERS
  if held then
    keep(id, request, holderId, ask)
    if ask.announce then tellTakers(holderId, string.format('extended %%s %d', ask.lease)) else checkIn(id) end
    if ask.downgrade then lighten(id, 1) end
  end
  grantFromHead()
  return held and withToken('ok', request) or 'gone'
end

-- Ends a hold or a wait. A hold that other requests share stays, unless `ask.forAll`.
-- `ask.bury`: a copy of its acquire may still be on its way. ok | gone
function verbs.release(id, ask)
  local request, holderId = findRequest(id)
  if request and request.list == MEMORY then return 'gone' end
  if request and request.sharers and not ask.forAll then
    if holderId == id then
      edit(id).withdrawn = true
      return 'ok'
    end
    unshare(id, holderId)
    if request.withdrawn and not request.sharers then drop(holderId, request) end
  elseif request then
    if request.sharers then tellTakers(holderId, 'evicted %s') end
    drop(holderId, request)
  end
  if ask.bury then remember(id, 'refused') end
  grantFromHead()
  return request and 'ok' or 'gone'
end
