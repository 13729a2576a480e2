-- The interface `shortcuts` (see redis/lua/shortcuts.lua). Every command has to look at Java's hash, so there are none.

local shortcuts = {}

function shortcuts.try() end

return shortcuts
