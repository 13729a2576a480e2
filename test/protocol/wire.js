// Speaks to the real script as docs/protocol.md describes, with none of the client in between.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const { outputFiles } = await build({
  entryPoints: [fileURLToPath(new URL('../../src/backends/redis/script.ts', import.meta.url))],
  bundle: true,
  write: false,
  format: 'esm',
  platform: 'node',
  loader: { '.lua': 'text' },
});
const { ownScript } = await import(
  `data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString('base64')}`
);

export const CHANNEL_PREFIX = 'inbox:';

export async function serverTime(redis) {
  const [seconds, micros] = await redis.time();
  return seconds * 1000 + Math.floor(micros / 1000);
}

/** The terms that make a name a semaphore, or none for a lock. */
export const kindOf = (permits) => (permits ? { kind: 'semaphore', permits } : {});

export const readSurvey = (reply) => JSON.parse(reply.slice('ok 0 '.length));

/** Each operation is `{ key, id, lease, ...terms }`. */
export async function callScript(redis, client, operations, { group = false, voidAfter } = {}) {
  const runs = operations.flatMap(({ key: _, id, lease = 0, ...terms }) => {
    const plain =
      ['acquire', 'renew', 'release'].includes(terms.verb) && !terms.downgrade && !terms.bury && !terms.fenced;
    return [plain ? terms.verb : '', lease, JSON.stringify(terms), 1, id];
  });
  const caller = JSON.stringify({ commandTimeout: 3000, channelPrefix: CHANNEL_PREFIX, listening: true });
  const header = [`${client} 1 host `, caller, 7, voidAfter ?? (await serverTime(redis)) + 60_000];
  const grouping = group ? ['group', operations.length, '', 0] : [];
  const keys = operations.map(({ key }) => key);
  const [, ...lines] = (
    await redis.eval(ownScript().text, keys.length, ...keys, ...header, ...grouping, ...runs)
  ).split('\n');
  return {
    replies: lines.slice(0, operations.length),
    messages: lines.slice(operations.length),
  };
}
