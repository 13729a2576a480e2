-- Gives what is known about the client that made this call.

local call = require('redis.call')

local caller = {}

caller.id = string.match(call.clientInfo, '^[^ {]+')

-- { commandTimeout, channelPrefix, listening = whether it is subscribed, owner = only in Redisson mode }
caller.settings = cjson.decode(call.settingsJson)

return caller
