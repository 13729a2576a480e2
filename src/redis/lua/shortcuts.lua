-- The uncontended path: a lock with a sole holder and no history. Where it does not apply, or Redis objects,
-- it changes nothing and returns nothing, and the operation goes to its verb.

local function tryShortcut(verb, key, id, lease, terms)
  if verb == 'acquire' then
    readClock()
    if late or redis.pcall('EXISTS', key) ~= 0 then return end
    local stamp = time[1] .. ' ' .. time[2] .. ' ' .. terms
    if redis.pcall('HSET', key, SOLE_ID, id, SOLE_TERMS, stamp, SOLE_CARD, card) ~= 3 then return end
    redis.call('PEXPIRE', key, lease)
    return 'granted'
  end
  if redis.pcall('HGET', key, SOLE_ID) ~= id then return end
  if verb == 'release' then
    redis.call('DEL', key)
  else
    redis.call('PEXPIRE', key, math.max(lease + 0, redis.call('PTTL', key), 1))
  end
  return 'ok'
end
