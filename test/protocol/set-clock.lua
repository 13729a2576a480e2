-- Goes before the script, and makes it live by the time in the key "clock". Expiries are kept in the hash
-- "expiries". So a test can let hours pass at once, and stop on the very millisecond at which a lease ends.

local server = redis
local clock = tonumber(server.call('GET', 'clock'))

for _, key in ipairs(server.call('HKEYS', 'expiries')) do
  if tonumber(server.call('HGET', 'expiries', key)) < clock then server.call('DEL', key) end
  if server.call('EXISTS', key) == 0 then server.call('HDEL', 'expiries', key) end
end

local timed = {}

function timed.TIME()
  return { string.format('%d', math.floor(clock / 1000)), string.format('%d', clock % 1000 * 1000) }
end

function timed.PEXPIRE(key, ttl)
  if tonumber(ttl) <= 0 then return server.call('DEL', key) end
  if server.call('EXISTS', key) == 0 then return 0 end
  server.call('HSET', 'expiries', key, string.format('%d', clock + ttl))
  return 1
end

function timed.PTTL(key)
  local expiry = server.call('EXISTS', key) == 1 and server.call('HGET', 'expiries', key)
  return expiry and expiry - clock or server.call('PTTL', key)
end

function timed.SET(key, value, condition, _, ttl)
  local reply = server.call('SET', key, value, condition)
  if reply then timed.PEXPIRE(key, ttl) end
  return reply
end

local function onClock(send)
  return function(command, ...)
    if timed[command] then return timed[command](...) end
    return send(command, ...)
  end
end

local redis = setmetatable({ call = onClock(server.call), pcall = onClock(server.pcall) }, { __index = server })
