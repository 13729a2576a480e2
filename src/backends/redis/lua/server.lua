-- Questions about the server itself. Their key only says which shard is meant. ok 0 <JSON>

local function askServer(ask)
  if ask.verb == 'ping' then return 'ok' end
  if ask.verb == 'info' then
    local info = redis.pcall('INFO')
    return 'ok 0 ' .. cjson.encode(type(info) == 'string' and info or '')
  end
  local page = redis.call('SCAN', ask.cursor, 'MATCH', ask.pattern, 'COUNT', 1000, 'TYPE', 'hash')
  return 'ok 0 ' .. cjson.encode({ page[1], unpack(page[2]) })
end
