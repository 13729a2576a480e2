-- Doubly linked lists of records, so that joining and leaving cost the same however many wait.

local HOLDERS, QUEUE, MEMORY = 'holders', 'queue', 'memory'

local function first(list)
  local ends = state.lists[list]
  return ends and ends[1]
end

local function last(list)
  local ends = state.lists[list]
  return ends and ends[2]
end

local function append(list, id, record)
  local ends = state.lists[list]
  record.list, record.prev, record.next = list, ends and ends[2], nil
  if ends then
    edit(ends[2]).next = id
    ends[2] = id
  else
    state.lists[list] = { id, id }
  end
  put(id, record)
end

-- The head's `prev` is left stale and never read, which spares each hand-off a read and a write.
local function unlink(id, record)
  local ends = state.lists[record.list]
  if ends[1] == id then
    if record.next then ends[1] = record.next else state.lists[record.list] = nil end
    return
  end
  edit(record.prev).next = record.next
  if record.next then edit(record.next).prev = record.prev else ends[2] = record.prev end
end

-- Iterates over ids and records. The current one may be unlinked.
local function each(list)
  local upcoming = first(list)
  return function()
    local id = upcoming
    if not id then return end
    local record = get(id)
    upcoming = record.next
    return id, record
  end
end
