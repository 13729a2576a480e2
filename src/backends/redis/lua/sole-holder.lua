-- Gives the step from the one-field form of a lock, which shortcuts.lua writes, to the full form.

local clients = require('redis.clients')
local format = require('redis.format')
local hash = require('redis.hash')
local holders = require('redis.holders')
local kinds = require('redis.kinds')

local soleHolder = {}

-- The open hash has `size` fields and no state. Raises unless it is a lock in the one-field form.
function soleHolder.convert(size)
  local entry = size == 1 and redis.call('HGETALL', hash.key)
  local id = entry and string.match(entry[1], '^' .. format.SOLE_HOLDER .. '(.*)')
  local seconds, micros, terms, clientInfo = string.match(id and entry[2] or '', '^(%d+) (%d+) ([^\n]*)\n(.*)')
  if not terms then error('WRONGTYPE', 0) end
  local command = cjson.decode(terms)
  local holder = { weight = command.weight or format.WHOLE, owner = command.owner }
  kinds.claim(command)
  -- Before Redis 7.2 a TTL keeps running during a script. Reading the clock after it errs towards a later expiry.
  local ttl, time = redis.call('PTTL', hash.key), redis.pcall('TIME')
  local expiry = time.err and redis.call('PEXPIRETIME', hash.key) or ttl + time[1] * 1000 + math.floor(time[2] / 1000)
  holders.add(id, holder, expiry)
  holder.since = seconds * 1000 + math.floor(micros / 1000)
  clients.addRequest(id, clientInfo)
  hash.put(entry[1], false)
end

return soleHolder
