-- Gives doubly linked lists of records, so that joining and leaving cost the same however many wait.
-- `state.lists` has the first and last id of each list that is not empty.

local hash = require('redis.hash')

local lists = {}

function lists.first(list)
  local ends = hash.state.lists[list]
  return ends and ends[1]
end

function lists.last(list)
  local ends = hash.state.lists[list]
  return ends and ends[2]
end

function lists.append(list, id, record)
  local ends = hash.state.lists[list]
  record.list, record.prev, record.next = list, ends and ends[2], nil
  if ends then
    hash.edit(ends[2]).next = id
    ends[2] = id
  else
    hash.state.lists[list] = { id, id }
  end
  hash.put(id, record)
end

-- A new head's `prev` is left stale and is never read. That saves each hand-off a read and a write.
function lists.unlink(id, record)
  local ends = hash.state.lists[record.list]
  if ends[1] == id then
    if record.next then ends[1] = record.next else hash.state.lists[record.list] = nil end
    return
  end
  hash.edit(record.prev).next = record.next
  if record.next then hash.edit(record.next).prev = record.prev else ends[2] = record.prev end
end

-- Iterates over ids and records. The current one may be unlinked.
function lists.each(list, firstId)
  local upcoming = firstId or lists.first(list)
  return function()
    local id = upcoming
    if not id then return end
    local record = hash.get(id)
    upcoming = record.next
    return id, record
  end
end

return lists
