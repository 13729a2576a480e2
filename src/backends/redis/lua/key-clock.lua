-- Gives the server's clock where a script may not call TIME: from Redis 7, it is a key's expiry less its TTL.

local keyClock = {}

-- Any TTL that outlasts the script will do.
local PROBE_TTL = '60000'

-- A missing key is made for the moment. A server that is out of memory allows that only once a script has written.
local function readMissing(key, evenIfFull)
  if evenIfFull then redis.call('DEL', key) end
  redis.call('SET', key, '', 'PX', PROBE_TTL)
  local expiry, ttl = redis.pcall('PEXPIRETIME', key), redis.pcall('PTTL', key)
  redis.call('DEL', key)
  return expiry - ttl
end

-- Returns what TIME would, in whole ms. Raises if the key never expires: it is then no lock, and must not be touched.
function keyClock.read(key, evenIfFull)
  local expiry = redis.call('PEXPIRETIME', key)
  if expiry == -1 then error('WRONGTYPE', 0) end
  local now = expiry == -2 and readMissing(key, evenIfFull) or expiry - redis.call('PTTL', key)
  return { string.format('%d', math.floor(now / 1000)), string.format('%d', now % 1000 * 1000) }
end

return keyClock
