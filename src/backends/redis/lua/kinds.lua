-- A name is a lock, a semaphore or a latch for as long as it is in use. They differ only in capacity.

local function isInUse()
  for list in pairs(state.lists) do
    if list ~= MEMORY then return true end
  end
  return state.count ~= nil
end

-- Makes an unused name what `ask` takes it for. Returns the reply if it is in use as something else.
-- clash <capacity> <kind>
local function clashWith(ask)
  if state.kind == ask.kind and state.capacity == (state.count and 0 or ask.permits or WHOLE) then return end
  if isInUse() then return string.format('clash %d %s', state.capacity, state.kind or 'lock') end
  state.kind, state.capacity = ask.kind, ask.permits or WHOLE
end
