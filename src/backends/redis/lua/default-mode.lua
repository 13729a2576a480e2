-- The interface `mode`: how a lock's holders are recorded for another library, and what that library lets the
-- queue do. In the default mode a lock is Baton's alone, so nearly nothing is to be done.
-- redisson/lua/mode.lua is the other implementation.

local call = require('redis.call')
local hash = require('redis.hash')

local mode = {}

-- Shared, since each function costs time on every call.
local function doNothing() end

-- open()  The lock's hash has been read. Returns true if the holders have lost the lock elsewhere.
mode.open = doNothing

-- holdersEvicted()  The last of those holders is gone. Until then `open` must return true, and `save` is not called.
mode.holdersEvicted = doNothing

-- beforeCommand(command)
mode.beforeCommand = doNothing

-- requestAdded(request, command)  It may add entries to the request's record.
mode.requestAdded = doNothing

-- forbids(request)  Returns true if a request that fits among Baton's holders must still wait.
mode.forbids = doNothing

-- holderAdded()
mode.holderAdded = doNothing

-- holderRemoved(holder)
mode.holderRemoved = doNothing

-- untilNextChange()  Returns the ms after which `forbids` may change its answer with no message, if it may.
mode.untilNextChange = doNothing

-- save()  The lock's hash is about to be written. Returns the ms for which it must last at least, if any.
mode.save = doNothing

-- Returns a fencing token above all earlier ones. The counter covers a clock that steps back, and the clock covers
-- a counter that expired or was lost.
function mode.nextToken()
  hash.state.token = math.max((hash.state.token or 0) + 1, call.time[1] * 1000000 + call.time[2])
  return hash.state.token
end

return mode
