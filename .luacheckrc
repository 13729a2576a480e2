-- What a script may use in Redis: part of Lua 5.1, and what Redis adds. The build resolves `require`.
std = {
  read_globals = {
    'error', 'ipairs', 'next', 'pairs', 'pcall', 'require', 'select', 'tonumber', 'tostring', 'type', 'unpack',
    math = { fields = { 'abs', 'ceil', 'floor', 'huge', 'max', 'min' } },
    string = { fields = { 'byte', 'find', 'format', 'gmatch', 'gsub', 'match', 'rep', 'sub' } },
    table = { fields = { 'concat', 'insert', 'remove', 'sort' } },
    ARGV = { other_fields = true },
    KEYS = { other_fields = true },
    cjson = { fields = { 'decode', 'encode' } },
    cmsgpack = { fields = { 'pack', 'unpack' } },
    redis = { fields = { 'call', 'pcall' } },
  },
}
max_line_length = 120
