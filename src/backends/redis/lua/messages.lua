-- Gives the messages about the open lock's requests. They are collected, and sent once the lock is saved.

local caller = require('redis.caller')
local clients = require('redis.clients')
local hash = require('redis.hash')

local messages = {}

-- The lines for each client, by its client info.
local pending
-- The lines that ask the caller to publish, if there are any.
local relayed

-- Starts on a newly opened lock. What was collected for a lock that failed is never sent.
function messages.reset()
  pending, relayed = {}, nil
end

-- Adds the line "<kind> <id>[ <detail>]" for the client of the request `id`.
function messages.add(kind, id, detail)
  local recipient = hash.get(clients.fieldOf(id)).card
  local lines = pending[recipient] or {}
  pending[recipient], lines[#lines + 1] = lines, detail and kind .. ' ' .. id .. ' ' .. detail or kind .. ' ' .. id
end

-- Asks the caller to publish what the script may not.
function messages.relay(channel, message)
  relayed = relayed or {}
  relayed[#relayed + 1] = 'relay ' .. cjson.encode({ channel, message })
end

-- Publishes one message per client. The caller's own is added to `callerMessages`, to travel with the reply.
function messages.send(callerMessages)
  for recipient, lines in pairs(pending) do
    local clientId, tag = clients.parseInfo(recipient)
    local channel, message = caller.settings.channelPrefix .. clientId, table.concat(lines, '\n')
    if clientId == caller.id then
      callerMessages[#callerMessages + 1] = message
    elseif tag == '' or redis.pcall('SPUBLISH', channel .. tag, message) ~= 1 then
      if type(redis.pcall('PUBLISH', channel, message)) ~= 'number' then messages.relay(channel, message) end
    end
  end
  if relayed then callerMessages[#callerMessages + 1] = table.concat(relayed, '\n') end
end

return messages
