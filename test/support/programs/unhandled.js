// Prints the unhandled rejections of a few calls: first unobserved, then with both tracing channels subscribed.
import { tracingChannel } from 'node:diagnostics_channel';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createClient } from 'redis-baton';
import { abortOf } from '../waiting.js';

const [url, name] = process.argv.slice(2);
const [client, rival] = [createClient(url), createClient(url)];
const [free, taken] = [client.getLock(`${name}:free`), client.getLock(name)];
const ignore = () => {};
const unhandled = [];
process.on('unhandledRejection', (error) => unhandled.push(error.code ?? error.message));

async function misbehave() {
  await taken.lock({ wait: 0 }).catch(ignore);
  await free.withLock(() => Promise.reject(new Error('handled'))).catch(ignore);
  const lost = await free.lock();
  await rival.getLock(free.name).forceUnlock();
  await abortOf(lost.signal);
  await lost.release().catch(ignore);

  taken.lock({ signal: AbortSignal.abort(new Error('forgotten wait')) });
  client.getCountDownLatch(`${name}:latch`).await({ signal: AbortSignal.abort(new Error('forgotten latch')) });
  free.newCondition().await();
  client.detached(() => free.withLock(() => Promise.reject(new Error('forgotten work'))));
  await client.detached(() => client.getFairLock(free.name).withLock(ignore));
  await nextTurn();
  console.log(JSON.stringify(unhandled.splice(0).sort()));
}

await rival.getLock(name).lock();
await misbehave();
const channels = [tracingChannel('baton:wait'), tracingChannel('baton:hold')];
for (const channel of channels) channel.subscribe({ start: ignore, asyncEnd: ignore, error: ignore });
await misbehave();
await Promise.all([client.close({ grace: 0 }), rival.close({ grace: 0 })]);
