// Takes the first lock of the process in a helper, whose caller was waiting before any promise hook could see it.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createClient } from 'redis-baton';

const [url, name, how] = process.argv.slice(2);
const client = createClient(url);
const open = () => client.getLock(name);

async function acquire() {
  await nextTurn();
  await open().lock();
}

async function acquireDeeper() {
  await acquire();
}

const ways = {
  'an async function': acquire,
  'two async functions': acquireDeeper,
  'Promise.all': () => Promise.all([acquire(), nextTurn()]),
  'a callback of then': () => nextTurn().then(() => open().lock()),
  'a chain of thens': () =>
    acquire()
      .then(() => nextTurn())
      .then(() => 1)
      .finally(() => {}),
};

async function stranger() {
  while (!(await open().isLocked())) await nextTurn();
  return open().isHeld();
}

const strangerHolds = stranger();
await ways[how]();
const seen = { held: open().isHeld(), stranger: await strangerHolds, entered: await open().tryLock() };
while (open().isHeld()) await open().unlock();
console.log(JSON.stringify({ ...seen, locked: await open().isLocked() }));
await client.close({ grace: 0 });
