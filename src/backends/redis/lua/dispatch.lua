-- Runs the commands that no shortcut answered, and turns their errors into replies.
-- Consecutive commands on one key open the lock once and save it once.

local call = require('redis.call')
local spin = require('redis.spin')

local dispatch = {}

local function loadLock()
  local lock = require('redis.lock')
  return lock.open, lock.run, lock.save
end

local openLock, runOnLock, saveLock
local commandsByTerms, callerMessages = {}, {}
-- The key of the open lock, and the indexes of the commands that have run on it.
local openKey, unsaved = nil, {}

-- Nothing of the open lock is saved, so all its commands fail. Commands on other keys stand.
local function failOpenLock(reason)
  local reply = 'error 0 ' .. string.gsub(type(reason) == 'table' and reason.err or tostring(reason), '\n', ' ')
  for _, index in ipairs(unsaved) do call.replies[index + 1] = reply end
  openKey, unsaved = nil, {}
  return reply
end

local function closeLock()
  if openKey then
    local saved, reason = pcall(saveLock, callerMessages)
    if not saved then failOpenLock(reason) end
  end
  openKey, unsaved = nil, {}
end

local function route(key, id, command)
  if command.kind == 'spin' then return spin.run(key, id, command) end
  if command.kind == 'server' then
    local server = require('redis.server')
    return server.run(command)
  end
  if not openLock then openLock, runOnLock, saveLock = loadLock() end
  if key ~= openKey then
    openLock(key, id)
    openKey = key
  end
  return runOnLock(id, command)
end

-- Runs a command on KEYS[index]. Returns its reply, and the key of the lock that is open afterwards.
function dispatch.run(index, id, lease, terms)
  local command = commandsByTerms[terms] or cjson.decode(terms)
  -- A server that is out of memory must still refuse the verbs that make a new lock.
  local verb = command.verb
  local failure = call.readClock(KEYS[index], verb ~= 'acquire' and verb ~= 'park' and verb ~= 'count')
  if failure then return failOpenLock(failure) end
  if call.late then return 'late' end
  if KEYS[index] ~= openKey or command.kind == 'spin' then closeLock() end
  commandsByTerms[terms], command.lease, unsaved[#unsaved + 1] = command, lease + 0, index
  local done, reply = pcall(route, KEYS[index], id, command)
  if not done then reply = failOpenLock(reply) end
  return reply, openKey
end

-- Saves the open lock, and adds the caller's own messages to the reply.
function dispatch.finish()
  closeLock()
  if callerMessages[1] then call.replies[#call.replies + 1] = table.concat(callerMessages, '\n') end
end

return dispatch
