-- Gives the verbs that ask about the server itself. Their key only picks the shard.

local server = {}

-- ping: ok    scan: ok 0 <JSON array of the next cursor and the keys>
function server.run(command)
  if command.verb == 'ping' then return 'ok' end
  local page = redis.call('SCAN', command.cursor, 'MATCH', command.pattern, 'COUNT', 1000, 'TYPE', 'hash')
  return 'ok 0 ' .. cjson.encode({ page[1], unpack(page[2]) })
end

return server
