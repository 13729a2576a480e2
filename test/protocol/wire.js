// Speaks to the real script as docs/protocol.md describes, with none of the client in between.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const { outputFiles } = await build({
  entryPoints: [fileURLToPath(new URL('../../src/redis/script.ts', import.meta.url))],
  bundle: true,
  write: false,
  format: 'esm',
  platform: 'node',
  loader: { '.lua': 'text' },
});
const { SCRIPT } = await import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString('base64')}`);

export const CHANNEL_PREFIX = 'inbox:';

export async function serverTime(redis) {
  const [seconds, micros] = await redis.time();
  return seconds * 1000 + Math.floor(micros / 1000);
}

/** Each operation is `{ key, id, doubted, ...terms }`. */
export async function callScript(redis, client, operations, { group = false, voidAfter } = {}) {
  const items = operations.flatMap(({ key: _, id, doubted, ...terms }) => (doubted ? [terms, true, id] : [terms, id]));
  const header = [7, voidAfter ?? (await serverTime(redis)) + 60_000, 3000, CHANNEL_PREFIX, true];
  const batch = JSON.stringify([...header, ...(group ? [operations.length] : []), ...items]);
  const keys = operations.map(({ key }) => key);
  const [heading, ...lines] = (await redis.eval(SCRIPT, keys.length, ...keys, `${client} 1 host `, batch)).split('\n');
  return {
    now: Number(heading.split(' ')[1]),
    replies: lines.slice(0, operations.length),
    messages: lines.slice(operations.length),
  };
}
