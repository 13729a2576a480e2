-- Gives the verbs of a spin lock: a plain string key that holds its owner's value. Other libraries and applications
-- use such keys too, so a value that is not known to be a lock's is never changed.

local format = require('redis.format')

local spin = {}

-- acquire: granted | found | refused    renew, release, evict: ok | gone    inspect: as in inspect.lua
function spin.run(key, id, command)
  local verb, value = command.verb, command.owner or 'baton:' .. id
  if verb == 'acquire' and redis.call('SET', key, value, 'NX', 'PX', string.format('%d', command.lease)) then
    return 'granted'
  end
  local current = redis.call('GET', key)
  local ttl = current and redis.call('PTTL', key)
  if ttl == -1 then error('WRONGTYPE', 0) end
  if verb == 'inspect' then
    local listed = current and command.most ~= 0 and (current == command.owner or not command.ofOwner)
    local holderId = listed and string.match(current, '^baton:(%S+:[%d.]+)$') or ''
    return string.format(
      'ok 0 {"kind":"lock","capacity":%d,"used":%d,"count":0,"holders":[%s],"waiters":[]}',
      format.WHOLE,
      current and format.WHOLE or 0,
      listed and cjson.encode({ id = holderId, card = '', elapsed = 0, timeLeft = ttl }) or ''
    )
  end
  if current ~= value then return verb == 'acquire' and 'refused' or 'gone' end
  if verb == 'acquire' or verb == 'renew' then
    redis.call('PEXPIRE', key, string.format('%d', math.max(command.lease, ttl, 1)))
  else
    redis.call('DEL', key)
  end
  return verb == 'acquire' and 'found' or 'ok'
end

return spin
