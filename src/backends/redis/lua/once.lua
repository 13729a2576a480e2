-- Makes a verb of an action that must count once, however often it is sent.
local function once(act)
  return function(id, ask)
    local known = get(id)
    if known then return known.reply end
    local reply = act(ask)
    remember(id, reply)
    return reply
  end
end
