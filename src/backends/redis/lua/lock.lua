-- Gives the three steps of a command on a lock's hash: open it, run a verb on it, and save it.

local budget = require('redis.budget')
local call = require('redis.call')
local caller = require('redis.caller')
local clients = require('redis.clients')
local format = require('redis.format')
local hash = require('redis.hash')
local holders = require('redis.holders')
local lists = require('redis.lists')
local memory = require('redis.memory')
local messages = require('redis.messages')
local mode = require('mode')
local owners = require('redis.owners')
local queue = require('redis.queue')
local verbs = require('redis.verbs')

local lock = {}

-- For how many ms the last token is kept once the clock has passed it.
local TOKEN_MEMORY = 3600000
-- A latch waits to be counted down, so its key stays as long as any lease can: ten years.
local LATCH_LIFE = 315360000000

-- The rarer verbs are added when a command needs them, since each function costs time on every call.
local verbsByName = { acquire = verbs.acquire, renew = verbs.renew, release = verbs.release }

local function addVerbs(name)
  if name == 'inspect' or name == 'evict' or name == 'nudge' then
    local inspection = require('redis.inspect')
    local outside = require('redis.outside')
    verbsByName.inspect, verbsByName.evict, verbsByName.nudge = inspection.inspect, outside.evict, outside.nudge
  else
    local conditions = require('redis.conditions')
    local latch = require('redis.latch')
    verbsByName.park, verbsByName.wake, verbsByName.signal = conditions.park, conditions.wake, conditions.signal
    verbsByName.count = latch.count
  end
end

-- Whether the open lock has to be saved, and how it stood when it was opened.
local changed, formerHead, formerEarliest
-- Whether it still has holders that have lost it elsewhere. No verb may run until they are gone.
local evicting

-- `id` is the request of the first command. Raises if the key holds anything but a lock.
function lock.open(key, id)
  messages.reset()
  budget.setUnfinished(false)
  local sizeWithoutState = hash.open(key, id, clients.fieldOf(id))
  if sizeWithoutState then
    local soleHolder = require('redis.sole-holder')
    soleHolder.convert(sizeWithoutState)
  end
  changed, formerHead, formerEarliest = false, lists.first(format.QUEUE), hash.state.earliest
  evicting = mode.open()
  if not evicting then return end
  changed = true
  local step = 0
  for holderId, holder in lists.each(format.HOLDERS) do
    step = step + 1
    if not budget.allows(step) then return budget.setUnfinished(true) end
    if holder.expiry >= call.now then owners.notify('evicted', holderId) end
    holders.remove(holderId, holder)
  end
  evicting = false
  mode.holdersEvicted()
  queue.grant()
end

-- Returns the command's reply.
function lock.run(id, command)
  if evicting then return 'late' end
  if not verbsByName[command.verb] then addVerbs(command.verb) end
  mode.beforeCommand(command)
  if command.verb == 'inspect' then
    local reply = verbsByName.inspect(id, command)
    if reply then return reply end
  end
  changed = true
  holders.removeLapsed()
  if command.verb == 'inspect' then
    -- The holders were too many to count in one call, so they are swept as for any other verb.
    queue.grant()
    return verbsByName.inspect(id, command) or 'late'
  end
  return verbsByName[command.verb](id, command)
end

-- The key lasts as long as anything in it matters.
local function timeToLive()
  local state = hash.state
  if state.count then return LATCH_LIFE end
  local longest = state.token and math.max(math.floor(state.token / 1000) + TOKEN_MEMORY - call.now, 0) or 0
  for list, ends in pairs(state.lists) do
    local needed = format.WAITER_TIMEOUT
    if list == format.HOLDERS then needed = state.latest - call.now + 1 end
    if list == format.MEMORY then needed = hash.get(ends[2]).expiry - call.now + 1 end
    longest = math.max(longest, needed)
  end
  return longest
end

-- Writes the open lock and sends its messages. The caller's own are added to `callerMessages`.
function lock.save(callerMessages)
  if not changed then return end
  local leastTtl = not evicting and mode.save() or 0
  memory.forgetExpired()
  queue.warnHead(formerHead, formerEarliest)
  local ttl = math.max(timeToLive(), leastTtl)
  -- PEXPIRE comes first for a server that is out of memory: it is always allowed, and a script that has written
  -- may go on. So a lock that exists can still be renewed and released there.
  -- This first TTL is never a short one. One that ran out while PEXPIRE set it would delete the key, and the writes
  -- would then remake part of it, with no TTL.
  local firstTtl = ttl > 0 and math.max(ttl, format.WAITER_TIMEOUT) or 0
  if hash.existed then hash.expire(hash.key, firstTtl) end
  if ttl > 0 then
    hash.write()
    if not hash.existed or ttl < firstTtl then hash.expire(hash.key, ttl) end
  end
  messages.send(callerMessages)
  -- A client releases a grant that it does not know, and that release goes on with the work.
  if budget.unfinished then
    callerMessages[#callerMessages + 1] = 'granted ' .. caller.id .. ':more 0 0 ' .. cjson.encode(hash.key)
  end
end

return lock
