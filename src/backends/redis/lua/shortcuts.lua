-- The interface `shortcuts`: the fast path for a lock that only one request has touched.
-- Such a lock is one field, and the key's TTL is its holder's expiry.

local call = require('redis.call')
local format = require('redis.format')

local shortcuts = {}

-- The field's value is the same for all the acquires of a run, so it is built once.
local value, termsOfValue

-- Returns the reply to an acquire, renew or release. If the shortcut does not apply, or Redis refuses a command,
-- it changes nothing and returns a false value.
function shortcuts.try(verb, key, id, lease, terms)
  local field = format.SOLE_HOLDER .. id
  if verb == 'release' then return redis.pcall('HDEL', key, field) == 1 and 'ok' end
  if verb == 'renew' then
    if redis.pcall('HEXISTS', key, field) ~= 1 then return end
    redis.call('PEXPIRE', key, string.format('%d', math.max(lease + 0, redis.call('PTTL', key), 1)))
    return 'ok'
  end
  if call.readClock(key) or call.late or redis.pcall('EXISTS', key) ~= 0 then return end
  if terms ~= termsOfValue then
    value, termsOfValue = call.time[1] .. ' ' .. call.time[2] .. ' ' .. terms .. '\n' .. call.clientInfo, terms
  end
  if redis.pcall('HSET', key, field, value) ~= 1 then return end
  redis.call('PEXPIRE', key, lease)
  return 'granted'
end

return shortcuts
