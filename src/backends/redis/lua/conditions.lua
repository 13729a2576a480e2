-- A condition is a further list of requests, from which a signal moves them to the queue.

local function conditionList(ask)
  return 'condition:' .. ask.condition
end

local function firstAlive(list)
  for id, request in each(list) do
    if not isDead(id) then return id, request end
    drop(id, request)
  end
end

local function requeue(id, request)
  unlink(id, request)
  request.since = now
  append(QUEUE, id, request)
end

-- Its later check-ins are acquires, so one that Redis has forgotten wakes rather than miss a signal.
-- As acquire.
function verbs.park(id, ask)
  if not get(id) then
    local clash = clashWith(ask)
    if clash then return clash end
    firstAlive(conditionList(ask))
    enqueue(conditionList(ask), id, ask)
  end
  return verbs.acquire(id, ask)
end

-- Ends a sleep that has lasted too long. ok | gone, if a signal came first
function verbs.wake(id, ask)
  local request = get(id)
  if request and request.list == conditionList(ask) then
    request.unsignalled = true
    requeue(id, request)
  end
  checkIn(id)
  grantFromHead()
  return request and not request.unsignalled and request.list ~= MEMORY and 'gone' or 'ok'
end

-- ok
verbs.signal = once(function(ask)
  repeat
    local id, request = firstAlive(conditionList(ask))
    if id then requeue(id, request) end
  until not (id and ask.all)
  grantFromHead()
  return 'ok'
end)
