-- What every part of the script knows about this call. docs/protocol.md describes the wire and the hash.
-- A free lock is all fixed cost, so nothing is parsed or asked here until some part needs it.
--
-- KEYS  one key per operation, in order
-- ARGV  card       "<client id>[<hash tag of its sharded channel>] <pid> <host> <label>"
--       caller     JSON: { commandTimeout, channelPrefix, listening }
--       serial     echoed in the reply
--       voidAfter  the server time after which this call must take nothing
--       then runs of operations (see batch.lua)

local card, callerJson, serial, voidAfter = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local FIRST_RUN = 5

-- A lock that only one request has touched is one field, this plus its id, and the key's TTL is its expiry.
local SOLE = 'baton1='

local replies = { serial }
local time, now, late
-- The lock whose changes are not saved yet. No shortcut may touch it.
local openKey

local function readClock()
  if time then return end
  time = redis.call('TIME')
  now = time[1] * 1000 + math.floor(time[2] / 1000)
  late = now > voidAfter + 0
  replies[1] = serial .. ' ' .. time[1] .. ' ' .. time[2]
end

-- The parts that script.ts puts inside functions, to be built by the first operation that needs them.
local buildGeneralPath, buildQueue, addRarerVerbs
