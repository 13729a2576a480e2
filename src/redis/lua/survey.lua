-- Reads a lock and writes nothing. ok 0 <JSON list of at most `ask.most` holders>

local function survey(ask)
  local holders = {}
  for id, holder in each(HOLDERS) do
    if #holders == ask.most then break end
    if holder.expiry >= now then
      holders[#holders + 1] = cjson.encode({ id = id, exclusive = holder.weight == WHOLE, timeLeft = holder.expiry - now })
    end
  end
  return 'ok 0 [' .. table.concat(holders, ',') .. ']'
end
