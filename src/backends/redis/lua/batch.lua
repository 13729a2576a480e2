-- Runs the call's operations in order. A run is operations with the same terms, each on the next key:
--   <shortcut> <lease> <terms> <count> <id>...   the shortcut is the verb again, or empty if none may be tried
--   group <size> '' 0                            the next acquisitions are granted all or none
--
-- The reply is one string of lines: "<serial> [<seconds> <microseconds>]", one per operation, then messages
-- for the caller.

local perform, closeLock
local position, index = FIRST_RUN, 0
local groupStart, groupEnd, groupIds, groupReply = 0, 0, nil, nil

while ARGV[position] do
  local shortcut, lease, terms, count = ARGV[position], ARGV[position + 1], ARGV[position + 2], ARGV[position + 3]
  if shortcut == 'group' then groupStart, groupEnd, groupIds = index + 1, index + lease, {} end
  for at = position + 4, position + 3 + count do
    index = index + 1
    local key, id, grouped = KEYS[index], ARGV[at], index <= groupEnd
    local reply = grouped and not groupIds and groupReply
      or shortcut ~= '' and key ~= openKey and tryShortcut(shortcut, key, id, lease, terms)
    if not reply then
      if not perform then perform, closeLock = buildGeneralPath() end
      reply = perform(index, id, lease, terms)
    end
    replies[index + 1] = reply
    if grouped and groupIds then
      groupIds[index] = id
      if not (reply == 'granted' or string.find(reply, '^granted') or string.find(reply, '^found')) then
        -- Only a refusal says that someone else has it. After anything else the others are sent again.
        groupReply = reply == 'refused' and reply or 'late'
        for taken = groupStart, index - 1 do
          if KEYS[taken] == openKey or not tryShortcut('release', KEYS[taken], groupIds[taken]) then
            perform(taken, groupIds[taken], 0, '{"verb":"release"}')
          end
          replies[taken + 1] = groupReply
        end
        groupIds = nil
      end
    end
  end
  position = position + 4 + count
end

if closeLock then closeLock(true) end
return table.concat(replies, '\n')
