// Uses locks where promise hooks are refused, as they are in Bun, and prints what came of each use.
import { setImmediate as nextTurn } from 'node:timers/promises';
import v8 from 'node:v8';

// A copy, because Node's own AsyncLocalStorage calls the original.
v8.promiseHooks = {
  ...v8.promiseHooks,
  createHook() {
    throw new Error('Not implemented.');
  },
};
const { createClient } = await import('redis-baton');

const [url, name] = process.argv.slice(2);
const client = createClient(url);
const open = () => client.getLock(name);
const outcomeOf = (promise) =>
  promise.then(
    () => 'done',
    (error) => `${error.name}: ${error.message}`,
  );
const seen = {};

seen.nested = await open().withLock(async () => {
  await nextTurn();
  return await open().withLock(() => open().getHoldCount(), { wait: 0 });
});

seen.order = [];
let job;
await open().withLock(async () => {
  job = open().withLock(() => seen.order.push('job'));
  await open().isLocked();
  seen.order.push('holder');
});
await job;

const hold = await open().lock();
seen.run = await hold.run(() => open().withLock(() => 'entered', { wait: 0 }));
await hold.release();

const inTurn = open();
seen.inTurn = [];
for (let round = 0; round < 3; round++) {
  await inTurn.lock();
  seen.inTurn.push([inTurn.isHeld(), await outcomeOf(inTurn.unlock())]);
}

const overlapped = open();
const kept = await overlapped.lock();
await client.detached(() => overlapped.tryLock());
seen.overlapped = [await outcomeOf(overlapped.unlock()), kept.isValid()];
await kept.release();

seen.locked = await open().isLocked();
console.log(JSON.stringify(seen));
await client.close();
