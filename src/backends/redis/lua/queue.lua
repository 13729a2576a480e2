-- The grant rule, the same for every type of lock: grant from the head of the queue while the head fits.
--
-- Nobody starves: nothing overtakes the head, every holder has an expiry, and a dead head is dropped.
-- Readers that stand together in the queue enter together.

-- An expiry nearer than this could pass before the head's next check-in.
local SOON = 2000

local function enqueue(list, id, ask)
  -- A grant made in a waiter's absence is kept short, in case the waiter has just died.
  local request = { weight = ask.weight or WHOLE, lease = ask.pushedLease or ask.lease, since = now }
  if ask.fenced or ask.owner then request.fenced, request.owner = ask.fenced, ask.owner end
  append(list, id, request)
  enrol(id, card)
  checkIn(id)
  return request
end

-- A named owner does not queue behind itself: it shares the hold that it has, and reads beside its own write.
-- Returns whether the request has left the queue.
local function admitOwner(id, request)
  local holderId = findOwner(request.owner, request.weight)
  if holderId then
    unlink(id, request)
    share(id, holderId, now + request.lease)
  elseif findOwner(request.owner, WHOLE) then
    unlink(id, request)
    addHolder(id, request, now + request.lease)
  else
    return false
  end
  return true
end

-- `asker` learns of its grant from its reply, everyone else from a message.
local function grantFromHead(asker)
  -- An owner that has just been granted the lock may stand next in the queue too.
  local owner
  while owner or not isFull() do
    local id = first(QUEUE)
    if not id then return end
    local request = get(id)
    -- A latch's waiter that is only cut off must find that it has passed, even if a new count is set by then.
    if state.kind ~= 'latch' and isDead(id) then
      drop(id, request)
    elseif request.owner and admitOwner(id, request) then
      if id ~= asker then tell(id, string.format('expiring %s 0', id)) end
    elseif fits(request) then
      unlink(id, request)
      addHolder(id, request, now + request.lease)
      owner = request.owner
      if id ~= asker then
        tell(id, string.format('granted %s %d %d %s', id, request.expiry, request.token or 0, cjson.encode(key)))
      end
    else
      return
    end
  end
end

-- The head takes over from a holder that never releases, so it has to know when to look.
local function warnHeadOfExpiry(formerHead, formerEarliest)
  local head = first(QUEUE)
  if not head or untilNextExpiry() > SOON then return end
  if head ~= formerHead or state.earliest ~= formerEarliest then
    tell(head, string.format('expiring %s %d', head, untilNextExpiry()))
  end
end
