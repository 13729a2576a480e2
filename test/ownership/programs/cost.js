// Reports when the promise hooks and the async storage are on, and how often the stack is read.
import { AsyncLocalStorage } from 'node:async_hooks';
import v8 from 'node:v8';
import { createClient } from 'redis-baton';
import { until } from '../../support/waiting.js';

const [url, name] = process.argv.slice(2);
const on = { hooks: false, storage: false };
const { createHook } = v8.promiseHooks;
v8.promiseHooks.createHook = (callbacks) => {
  const stop = createHook(callbacks);
  // AsyncLocalStorage has hooks of its own before Node 24, without this one.
  if (!callbacks.settled) return stop;
  on.hooks = true;
  return () => {
    on.hooks = false;
    stop();
  };
};
const { disable } = AsyncLocalStorage.prototype;
AsyncLocalStorage.prototype.disable = function () {
  on.storage = false;
  disable.call(this);
};
let reads = 0;
const { captureStackTrace } = Error;
Error.captureStackTrace = (...given) => {
  reads++;
  captureStackTrace(...given);
};

const client = createClient(url);
const lock = client.getLock(name);
const work = () => lock.isLocked();
const seen = {};
await lock.withLock(work);
on.storage = true;
seen.hooksForWithLock = on.hooks;

reads = 0;
const task = async () => {
  await lock.withLock(() => client.getLock(`${name}:other`).withLock(work));
  await lock.lock();
  await work();
  await lock.unlock();
};
await Promise.all([task(), task(), task()]);
seen.readsOutside = reads;
seen.hooksForLock = on.hooks;
await lock.withLock(() => lock.withLock(work));
seen.readsInside = reads > 0;

await until(() => !on.hooks && !on.storage);
await lock.lock();
seen.heldAfterIdle = lock.isHeld();
await lock.unlock();
await client.close();
seen.hooksAfterClose = on.hooks;
console.log(JSON.stringify(seen));
