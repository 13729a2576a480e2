-- A latch is a lock with no capacity while its count is set. Its waiters queue as readers do.

local function setCount(count)
  state.count, state.capacity = count, count and 0 or WHOLE
  grantFromHead()
  return 'ok'
end

-- Sets the count to `ask.set`, clears it with `ask.clear`, or else counts down. ok | gone, if there was nothing to do
verbs.count = once(function(ask)
  local clash = clashWith(ask)
  if clash then return clash end
  if ask.set then return state.count and 'gone' or setCount(ask.set) end
  if not state.count then return 'gone' end
  return setCount(not ask.clear and state.count > 1 and state.count - 1 or nil)
end)
