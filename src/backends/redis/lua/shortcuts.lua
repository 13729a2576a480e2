-- The uncontended path: a lock with a sole holder and no history. Where it does not apply, or Redis objects,
-- it changes nothing and returns nothing, and the operation goes to its verb.

local stamp, stampedTerms

local function tryShortcut(verb, key, id, lease, terms)
  if verb == 'release' then return redis.pcall('HDEL', key, SOLE .. id) == 1 and 'ok' end
  if verb == 'renew' then
    if redis.pcall('HEXISTS', key, SOLE .. id) ~= 1 then return end
    redis.call('PEXPIRE', key, math.max(lease + 0, redis.call('PTTL', key), 1))
    return 'ok'
  end
  readClock()
  if late or redis.pcall('EXISTS', key) ~= 0 then return end
  if terms ~= stampedTerms then stamp, stampedTerms = time[1] .. ' ' .. time[2] .. ' ' .. terms .. '\n' .. card, terms end
  if redis.pcall('HSET', key, SOLE .. id, stamp) ~= 1 then return end
  redis.call('PEXPIRE', key, lease)
  return 'granted'
end
