-- The open lock: its hash as a cache of records, each read once and written back once.

local STATE = 'baton1:state'
-- Far below the 8,000 values at which unpack fails.
local MOST_ARGUMENTS = 1000

local caller = cjson.decode(callerJson)
local key, state, records, changed

local function get(field)
  local record = records[field]
  if record == nil then
    local packed = redis.call('HGET', key, field)
    record = packed and cmsgpack.unpack(packed)
    records[field] = record
  end
  return record
end

-- A record of false deletes the field.
local function put(field, record)
  records[field], changed[field] = record, true
  return record
end

local function edit(field)
  return put(field, get(field))
end

local function callInChunks(command, arguments)
  for first = 1, #arguments, MOST_ARGUMENTS do
    redis.call(command, key, unpack(arguments, first, math.min(first + MOST_ARGUMENTS - 1, #arguments)))
  end
end

local function writeRecords()
  local kept, dropped = { STATE, cmsgpack.pack(state) }, {}
  for field in pairs(changed) do
    local record = records[field]
    if record then
      kept[#kept + 1] = field
      kept[#kept + 1] = cmsgpack.pack(record)
    else
      dropped[#dropped + 1] = field
    end
  end
  callInChunks('HSET', kept)
  callInChunks('HDEL', dropped)
end
