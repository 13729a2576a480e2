-- What every part of the script knows about this call. docs/protocol.md describes the wire and the hash.
--
-- KEYS     one key per operation, in order
-- ARGV[1]  the caller's card: "<inbox> <pid> <host> <label>"
-- ARGV[2]  a JSON array: the header below, then the operations (see batch.lua)

local card, batch = ARGV[1], cjson.decode(ARGV[2])
local serial, voidAfter, commandTimeout, channelPrefix, listening = unpack(batch, 1, 5)
local FIRST_OPERATION = 6

local function readClock()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local nowMicros = readClock()
local now = math.floor(nowMicros / 1000)

-- A lock that only one request has touched is three plain fields, and the key's TTL is its expiry.
local SOLE_ID, SOLE_TERMS, SOLE_CARD = 'baton1:id', 'baton1:terms', 'baton1:card'

-- The capacity of a lock. A reader weighs 1 and an exclusive holder all of it.
local WHOLE = 1000000000
