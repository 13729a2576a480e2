// Runs luacheck on each Lua module by itself, and then on each linked script.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { findProgram } from '../test/support/find-program.js';
import { luaScripts } from './lua-scripts.js';

// The folder of C modules is named after the architecture, so it is picked from the launcher's library path.
const LUA_PATHS = `package.path = '$root/usr/share/lua/5.1/?.lua;$root/usr/share/lua/5.1/?/init.lua'
  package.cpath = string.match(os.getenv('LD_LIBRARY_PATH'), '[^:]*/lua/5%.1') .. '/?.so'`;

const luacheck = await findProgram({
  name: 'luacheck',
  folder: 'luacheck',
  apt: {
    packages: ['lua-check', 'lua-argparse', 'lua-filesystem', 'lua5.1'],
    binary: 'usr/bin/lua5.1',
    args: `-e "${LUA_PATHS}" "$root/usr/bin/luacheck"`,
  },
  advice: 'Install luacheck on PATH (apt install lua-check, brew install luacheck).',
});

function check(args, input) {
  const cwd = fileURLToPath(new URL('..', import.meta.url));
  const { status } = spawnSync(luacheck, ['--quiet', ...args], { cwd, input, stdio: ['pipe', 'inherit', 'inherit'] });
  if (status !== 0) process.exitCode = 1;
}

check(['src']);
// Codes 1xx are about globals. In a linked script, one would be a name that the linker missed.
for (const [name, text] of Object.entries(luaScripts))
  check(['-', '--filename', `${name} script`, '--only', '1'], text);
