-- The uncontended path: a lock with a sole holder and no history. A shortcut that does not apply changes
-- nothing and returns nothing, and the operation goes to its verb.

local shortcuts = {}

function shortcuts.acquire(key, id, ask)
  if redis.call('EXISTS', key) == 1 then return end
  ask.stamp = ask.stamp or string.format('%d %d', now, ask.weight or WHOLE)
  ask.ttl = ask.ttl or string.format('%d', ask.lease)
  redis.call('HSET', key, SOLE_ID, id, SOLE_TERMS, ask.stamp, SOLE_CARD, card)
  redis.call('PEXPIRE', key, ask.ttl)
  return 'granted'
end

function shortcuts.renew(key, id, ask)
  if ask.downgrade or redis.call('HGET', key, SOLE_ID) ~= id then return end
  redis.call('PEXPIRE', key, math.max(ask.lease, redis.call('PTTL', key), 1))
  return 'ok'
end

function shortcuts.release(key, id)
  if redis.call('HGET', key, SOLE_ID) ~= id then return end
  redis.call('DEL', key)
  return 'ok'
end
