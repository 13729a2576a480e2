// The scripts that the package carries, and the modules that make them differ.
import { readFileSync } from 'node:fs';
import { linkLua } from './link-lua.js';

const ENTRY = 'redis.batch';

/** For each script, the module that implements each interface. Those of `own` describe the interfaces. */
const INTERFACES = {
  own: { shortcuts: 'redis.shortcuts', mode: 'redis.default-mode', foreign: 'redis.no-foreign' },
  redisson: { shortcuts: 'redisson.no-shortcuts', mode: 'redisson.mode', foreign: 'redisson.foreign' },
};

/** The module `<backend>.<file>` is src/backends/<backend>/lua/<file>.lua. */
function read(name) {
  const [backend, file] = name.split('.');
  return readFileSync(new URL(`../src/backends/${backend}/lua/${file}.lua`, import.meta.url), 'utf8');
}

/** The text of each script, by name. */
export const luaScripts = Object.fromEntries(
  Object.entries(INTERFACES).map(([name, interfaces]) => [name, linkLua(ENTRY, read, interfaces)]),
);
