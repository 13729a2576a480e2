import { createHash } from 'node:crypto';

/** The build links these from the Lua modules: see build/lua-scripts.js. */
declare const LUA_SCRIPTS: { readonly own: string; readonly redisson: string };

export interface Script {
  readonly text: string;
  readonly sha: string;
}

export function ownScript(): Script {
  return withSha(LUA_SCRIPTS.own);
}

export function redissonScript(): Script {
  return withSha(LUA_SCRIPTS.redisson);
}

function withSha(text: string): Script {
  return { text, sha: createHash('sha1').update(text).digest('hex') };
}
