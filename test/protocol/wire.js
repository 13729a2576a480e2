// Speaks to the real script as docs/protocol.md describes, with none of the client in between.
import { luaScripts } from '../../build/lua-scripts.js';

export const SCRIPT = luaScripts.own;
export const REDISSON_SCRIPT = luaScripts.redisson;
const OWN_THREAD = '0-0-0-0-0:0';
export const CHANNEL_PREFIX = 'inbox:';

export async function serverTime(redis) {
  const [seconds, micros] = await redis.time();
  return seconds * 1000 + Math.floor(micros / 1000);
}

/** Each operation is `{ key, id, lease, ...terms }`. With `javaKeyOf`, the call is one of Redisson mode. */
export async function callScript(redis, client, operations, options = {}) {
  const { group = false, voidAfter, commandTimeout = 3000, listening = true, javaKeyOf } = options;
  const { script = javaKeyOf ? REDISSON_SCRIPT : SCRIPT } = options;
  const runs = operations.flatMap(({ key: _, id, lease = 0, ...terms }) => [
    hasShortcut(terms) ? terms.verb : '',
    lease,
    JSON.stringify(terms),
    1,
    id,
  ]);
  const caller = JSON.stringify({ commandTimeout, channelPrefix: CHANNEL_PREFIX, listening, owner: OWN_THREAD });
  const header = [`${client} 1 host `, caller, 7, voidAfter ?? (await serverTime(redis)) + 60_000];
  const grouping = group ? ['group', operations.length, '', 0] : [];
  const keys = operations.map(({ key }) => key);
  if (javaKeyOf) keys.push(...keys.map(javaKeyOf));
  const reply = await redis.eval(script, keys.length, ...keys, ...header, ...grouping, ...runs);
  const [first, ...lines] = reply.split('\n');
  const [, seconds, micros] = first.split(' ');
  return {
    now: seconds && seconds * 1000 + Math.floor(micros / 1000),
    replies: lines.slice(0, operations.length),
    messages: lines.slice(operations.length),
  };
}

function hasShortcut({ verb, kind, downgrade, announce, bury, fenced }) {
  return (
    ['acquire', 'renew', 'release'].includes(verb) && kind !== 'spin' && !(downgrade || announce || bury || fenced)
  );
}
