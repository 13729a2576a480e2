-- The classic lock: a plain string key that holds its owner's value. Other libraries use such keys too, and so
-- do applications, so a value that is not known to be a lock's is never changed.

local function spin(spinKey, id, ask)
  local verb, value = ask.verb, ask.owner or 'baton:' .. id
  if verb == 'acquire' and redis.call('SET', spinKey, value, 'NX', 'PX', ask.lease) then return 'granted' end
  local current = redis.call('GET', spinKey)
  local ttl = current and redis.call('PTTL', spinKey)
  if ttl == -1 then error('WRONGTYPE', 0) end
  if verb == 'survey' then
    local shown = current and (current == ask.owner or not ask.owner)
    local holder = shown and { id = string.match(current, '^baton:(%S+:[%d.]+)$') or '', exclusive = true, timeLeft = ttl }
    return string.format('ok 0 {"used":0,"count":0,"holders":[%s]}', holder and cjson.encode(holder) or '')
  end
  if verb == 'inspect' then
    local shown = current and ask.most ~= 0 and (current == ask.owner or not ask.ofOwner)
    local holder = shown and { id = string.match(current, '^baton:(%S+:[%d.]+)$') or '', card = '', elapsed = 0, timeLeft = ttl }
    return string.format(
      'ok 0 {"kind":"lock","capacity":1000000000,"used":%d,"count":0,"holders":[%s],"waiters":[]}',
      current and 1000000000 or 0, holder and cjson.encode(holder) or ''
    )
  end
  if current ~= value then return verb == 'acquire' and 'refused' or 'gone' end
  if verb == 'acquire' or verb == 'renew' then
    redis.call('PEXPIRE', spinKey, math.max(ask.lease, ttl, 1))
  else
    redis.call('DEL', spinKey)
  end
  return verb == 'acquire' and 'found' or 'ok'
end
