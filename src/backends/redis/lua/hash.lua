-- Gives the open lock's hash as a cache of records. Each is read once and written back once.

local format = require('redis.format')

local hash = {}

-- Far below the 8,000 values at which `unpack` fails.
local MOST_ARGUMENTS = 1000

-- These are set by `open`: the lock's key, its state record, and whether the key was there.
hash.key = nil
hash.state = nil
hash.existed = nil

local records, changed

-- Reads the state, and with it the two fields that nearly every command needs.
-- Returns the number of fields if the hash exists but has no state.
function hash.open(key, requestField, clientField)
  local state, request, client = unpack(redis.call('HMGET', key, format.STATE, requestField, clientField))
  local size = not state and redis.call('HLEN', key)
  hash.key, hash.existed, records, changed = key, size ~= 0, {}, {}
  hash.state = state and cmsgpack.unpack(state) or { capacity = format.WHOLE, used = 0, lists = {} }
  if type(hash.state) ~= 'table' or not hash.state.lists then error('WRONGTYPE', 0) end
  records[requestField] = request and cmsgpack.unpack(request)
  records[clientField] = client and cmsgpack.unpack(client)
  return hash.existed and size
end

-- Returns the record, or false if there is none.
function hash.get(field)
  local record = records[field]
  if record == nil then
    local packed = redis.call('HGET', hash.key, field)
    record = packed and cmsgpack.unpack(packed)
    records[field] = record
  end
  return record
end

-- A record of false deletes the field.
function hash.put(field, record)
  records[field], changed[field] = record, true
  return record
end

-- Returns a record whose changes will be written.
function hash.edit(field)
  return hash.put(field, hash.get(field))
end

-- A computed number goes to Redis as text, here and elsewhere: Redis 7.2.0 to 7.2.4 would turn 100000000 into 1e+8.
function hash.expire(key, ttl)
  redis.call('PEXPIRE', key, string.format('%d', ttl))
end

local function callInChunks(name, arguments)
  for first = 1, #arguments, MOST_ARGUMENTS do
    redis.call(name, hash.key, unpack(arguments, first, math.min(first + MOST_ARGUMENTS - 1, #arguments)))
  end
end

-- Writes the state and every changed record.
function hash.write()
  local kept, deleted = { format.STATE, cmsgpack.pack(hash.state) }, {}
  for field in pairs(changed) do
    local record = records[field]
    if record then
      kept[#kept + 1] = field
      kept[#kept + 1] = cmsgpack.pack(record)
    else
      deleted[#deleted + 1] = field
    end
  end
  callInChunks('HSET', kept)
  callInChunks('HDEL', deleted)
end

return hash
