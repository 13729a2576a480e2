-- Runs operations that no shortcut could. Neighbours on one key share the opening and the saving.

readClock()
local open, run, save
local asks, ownMessages, unsaved = {}, {}, {}

-- Nothing of the open lock is saved, so all its operations fail. Those on other keys stand.
local function failOpenLock(reason)
  local reply = 'error 0 ' .. string.gsub(type(reason) == 'table' and reason.err or tostring(reason), '\n', ' ')
  for _, index in ipairs(unsaved) do replies[index + 1] = reply end
  openKey, unsaved = nil, {}
  return reply
end

local function closeLock(endOfCall)
  if openKey then
    local saved, reason = pcall(save, ownMessages)
    if not saved then failOpenLock(reason) end
  end
  openKey, unsaved = nil, {}
  if endOfCall and ownMessages[1] then replies[#replies + 1] = table.concat(ownMessages, '\n') end
end

local function openAndRun(lockKey, id, ask)
  if ask.kind == 'spin' then return spin(lockKey, id, ask) end
  if ask.kind == 'server' then return askServer(ask) end
  if not open then open, run, save = buildQueue() end
  if lockKey ~= openKey then
    open(lockKey, id)
    openKey = lockKey
  end
  return run(id, ask)
end

local function perform(index, id, lease, terms)
  if late then return 'late' end
  local ask = asks[terms] or cjson.decode(terms)
  if KEYS[index] ~= openKey or ask.kind == 'spin' then closeLock() end
  asks[terms], ask.lease, unsaved[#unsaved + 1] = ask, lease + 0, index
  local done, reply = pcall(openAndRun, KEYS[index], id, ask)
  return done and reply or failOpenLock(reply)
end

return perform, closeLock
