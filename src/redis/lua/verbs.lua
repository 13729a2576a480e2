-- The operations. Each takes a request's id and the terms it was sent with, returns one line, and may run
-- twice, late or out of order.

local verbs = {}

-- Joins the queue, or reports on a request that already has: this is also the check-in.
-- granted | queued <ms to next expiry> <id ahead>   the request is new
-- found   | waiting <ms to next expiry>             it was known
-- refused                                           `ask.last` and not granted: it has left
function verbs.acquire(id, ask)
  local known = findRequest(id)
  if known and known.list == MEMORY then return known.reply end
  checkIn(id)
  local request = known or enqueue(id, ask)
  grantFromHead(id)
  if request.list == HOLDERS then
    prolong(id, ask.lease)
    return known and 'found' or 'granted'
  end
  if ask.last then
    drop(id, request)
    grantFromHead()
    return 'refused'
  end
  if known then return string.format('waiting %d', untilNextExpiry()) end
  local ahead = first(QUEUE) == id and last(HOLDERS) or request.prev
  return string.format('queued %d %s', untilNextExpiry(), ahead or '')
end

-- ok | gone
function verbs.renew(id, ask)
  local request = findRequest(id)
  local held = request and request.list == HOLDERS
  if held then
    checkIn(id)
    prolong(id, ask.lease)
    if ask.downgrade then lighten(id, 1) end
  end
  grantFromHead()
  return held and 'ok' or 'gone'
end

-- Ends a hold or a wait. `ask.bury`: a copy of its acquire may still be on its way. ok | gone
function verbs.release(id, ask)
  local request = findRequest(id)
  if request and request.list == MEMORY then return 'gone' end
  if request then drop(id, request) end
  if ask.bury then remember(id, 'refused') end
  grantFromHead()
  return request and 'ok' or 'gone'
end

-- Ends another's hold, and tells it. ok | gone
function verbs.evict(id)
  local request = findRequest(id)
  local held = request and request.list == HOLDERS
  if held then
    tell(id, 'evicted ' .. id)
    drop(id, request)
  end
  grantFromHead()
  return held and 'ok' or 'gone'
end
