-- Runs the call's operations in order. After the header, each item of the batch is one of:
--   a table   the terms of the operations that follow
--   a string  an operation: the id of a request, on the next key
--   true      the next operation is doubted
--   a number  that many acquisitions are granted all or none
--
-- The reply is one string of lines: "<serial> <now>", one per operation, then messages for the caller.

local heading = string.format('%d %d', serial, now)
if now > voidAfter then return heading end

local replies, messages = { heading }, {}
local open, run, save
local openKey, openedAt

local function failure(reason)
  return 'error 0 ' .. string.gsub(type(reason) == 'table' and reason.err or tostring(reason), '\n', ' ')
end

-- Nothing of the open lock was saved, so all its operations fail. Those on other keys stand.
local function failOpenLock(reason, upTo)
  for line = openedAt, upTo do replies[line] = failure(reason) end
  openKey = nil
end

local function closeLock()
  if not openKey then return end
  local saved, reason = pcall(save, messages)
  if not saved then failOpenLock(reason, #replies) end
  openKey = nil
end

local function perform(key, id, ask, doubted)
  if key ~= openKey then
    closeLock()
    openedAt = #replies + 1
    local shortcut = not doubted and shortcuts[ask.verb]
    local reply = shortcut and shortcut(key, id, ask)
    if reply then return reply end
    if not open then open, run, save = buildVerbs() end
    open(key, id)
    openKey = key
  end
  return run(id, ask, doubted)
end

-- Gives back what a group took before one of its members was not granted.
local function undo(taken)
  for line, id in pairs(taken) do
    pcall(perform, KEYS[line - 1], id, { verb = 'release' })
    replies[line] = 'refused'
  end
end

local ask, doubted
local groupEnd, taken = 0, nil
for position = FIRST_OPERATION, #batch do
  local item = batch[position]
  local kind = type(item)
  if kind == 'string' then
    local line = #replies + 1
    local grouped = line <= groupEnd
    -- A doubted member has to run, because an earlier copy of it may have been granted.
    if grouped and not taken and not doubted then
      replies[line] = 'refused'
    else
      local done, reply = pcall(perform, KEYS[line - 1], item, ask, doubted)
      if done then replies[line] = reply else failOpenLock(reply, line) end
      if grouped and taken then
        if reply == 'granted' then
          taken[line] = item
        elseif reply ~= 'found' then
          undo(taken)
          taken = nil
        end
      end
    end
    doubted = false
  elseif kind == 'table' then
    ask = item
  elseif kind == 'number' then
    groupEnd, taken = #replies + item, {}
  else
    doubted = true
  end
end
closeLock()

for _, message in ipairs(messages) do replies[#replies + 1] = message end
return table.concat(replies, '\n')
