-- The interface `foreign`: the holders that another library has made. The default mode has none.
-- It is apart from `mode` because only the rarer verbs load it. redisson/lua/foreign.lua is the other implementation.

local foreign = {}

-- holders()  Returns them as entries for the reply of `inspect`.
function foreign.holders()
  return {}
end

-- evict(id)  Returns the reply if `id` is a foreign one.
function foreign.evict() end

-- nudge(id, command)  The caller has heard from the other library, which may have released the lock.
function foreign.nudge() end

return foreign
