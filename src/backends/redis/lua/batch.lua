-- The script's entry: runs the call's commands in order, and returns the reply.
--
-- After the header (see call.lua), ARGV holds runs. A run is commands with the same terms, each on the next key:
--   <shortcut> <lease> <terms as JSON> <count> <id>...   the shortcut is the verb again, or empty if none may be tried
--   group <size> '' 0                                    the next <size> acquires are granted all or none
--
-- The reply is one string of lines: "<serial> [<seconds> <microseconds>]", one line per command, and then any
-- messages for the caller.

local call = require('redis.call')
local shortcuts = require('shortcuts')

local function loadDispatch()
  local dispatch = require('redis.dispatch')
  return dispatch.run, dispatch.finish
end

local run, finish
-- The lock whose changes are not saved yet. No shortcut may touch it.
local openKey
local position, index = call.FIRST_RUN, 0
-- `groupIds` holds the ids that the current group has been granted. It is nil once a member has failed.
local groupStart, groupEnd, groupIds, groupReply = 0, 0, nil, nil

while ARGV[position] do
  local shortcut, lease, terms, count = ARGV[position], ARGV[position + 1], ARGV[position + 2], ARGV[position + 3]
  if shortcut == 'group' then groupStart, groupEnd, groupIds = index + 1, index + lease, {} end
  for at = position + 4, position + 3 + count do
    index = index + 1
    local key, id, grouped = KEYS[index], ARGV[at], index <= groupEnd
    local reply = grouped and not groupIds and groupReply
      or shortcut ~= '' and key ~= openKey and shortcuts.try(shortcut, key, id, lease, terms)
    if not reply then
      if not run then run, finish = loadDispatch() end
      reply, openKey = run(index, id, lease, terms)
    end
    call.replies[index + 1] = reply
    if grouped and groupIds then
      groupIds[index] = id
      if not (reply == 'granted' or string.find(reply, '^granted') or string.find(reply, '^found')) then
        -- Only a refusal says that someone else has the lock. After any other failure the client sends the rest again.
        groupReply = reply == 'refused' and reply or 'late'
        for taken = groupStart, index - 1 do
          if KEYS[taken] == openKey or not shortcuts.try('release', KEYS[taken], groupIds[taken]) then
            openKey = select(2, run(taken, groupIds[taken], 0, '{"verb":"release"}'))
          end
          call.replies[taken + 1] = groupReply
        end
        groupIds = nil
      end
    end
  end
  position = position + 4 + count
end

if finish then finish() end
return table.concat(call.replies, '\n')
