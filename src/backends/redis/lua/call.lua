-- Gives this call's header, the server's clock, and the lines of the reply.
-- A free lock is all fixed cost, so nothing is parsed or asked here until a module needs it.
--
-- KEYS  one key per command, in order
-- ARGV  the four values below, and then the commands (see batch.lua)

local call = {}

-- "<client id>[<hash tag of its sharded channel>] <pid> <host> <label>"
call.clientInfo = ARGV[1]
-- See caller.lua.
call.settingsJson = ARGV[2]
-- ARGV[3] is a serial number, which the reply's first line echoes.
-- The server time after which this call must do nothing, since its client has given up on it.
call.voidAfter = ARGV[4]
call.FIRST_RUN = 5

-- The reply to the command on KEYS[n] is line n + 1.
call.replies = { ARGV[3] }

-- These are set by `readClock`: the reply of TIME, the same in ms, and whether `voidAfter` has passed.
call.time = nil
call.now = nil
call.late = nil

-- Where TIME is refused, the clock is read from `key` by key-clock.lua. Returns the error if that fails.
function call.readClock(key, evenIfFull)
  if call.time then return end
  local time = redis.pcall('TIME')
  if time.err then
    local keyClock = require('redis.key-clock')
    local done, result = pcall(keyClock.read, key, evenIfFull)
    if not done then return result end
    time = result
  end
  call.time = time
  call.now = call.time[1] * 1000 + math.floor(call.time[2] / 1000)
  call.late = call.now > call.voidAfter + 0
  call.replies[1] = call.replies[1] .. ' ' .. call.time[1] .. ' ' .. call.time[2]
end

return call
